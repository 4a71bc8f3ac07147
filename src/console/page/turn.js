// Renders one request from the planner's events so far.
import { ApiError, postJson } from "./api.js";
import { undoOperation } from "./change.js";
import { h, quoteIdentifier } from "./dom.js";
import { renderGrid, renderResultTable } from "./grid.js";
import { renderImpactDiff } from "./impact.js";
import { renderSqlBlock } from "./values.js";
import { renderBadge, renderButton, renderError, renderRiskBadge } from "./widgets.js";

/** @import { Reply, Scope } from "./api.js" */
/** @import { Turn } from "./conversations.js" */

const STAGES = [
  "understand",
  "inspect",
  "plan",
  "safety_check",
  "preview",
  "confirm",
  "execute",
  "verify",
  "complete",
];

/** @param {Reply[]} events @param {boolean} isComplete */
function renderStages(events, isComplete) {
  const lastEvent = events.at(-1);
  const lastIndex = STAGES.indexOf(lastEvent?.stage);
  const runningIndex =
    ["done", "skipped"].includes(lastEvent?.status) || !lastEvent ? lastIndex + 1 : lastIndex;
  return h(
    "ol",
    "stages",
    STAGES.map((stage, i) => {
      const event = events.findLast((candidate) => candidate.stage === stage);
      const status = !isComplete && i === runningIndex ? "running" : (event?.status ?? "pending");
      return h("li", { class: status, title: event?.text ?? status }, stage.replace("_", " "));
    }),
  );
}

/** @param {Reply} event */
function renderPrompt({ questionId, result }) {
  const createAnswerHandler = (/** @type {boolean} */ approve) => () =>
    postJson("answer", { questionId, approve });
  return h(
    "div",
    "banner approval-prompt row",
    h(
      "div",
      "grow",
      h("strong", {}, "Stopped until you approve"),
      h("p", {}, result.error.message),
      h("pre", "request", result.request),
    ),
    h(
      "div",
      "row",
      renderButton("Cancel", createAnswerHandler(false)),
      renderButton("Apply", createAnswerHandler(true), "primary"),
    ),
  );
}

/**
 * @param {Reply | undefined} dryRun The dry_run reply; absent if the database has hidden columns.
 * @param {Reply} result
 * @returns {string[]}
 */
function suggestFollowUps(dryRun, result) {
  /** @type {string[]} */
  const tables = [
    ...new Set(
      dryRun?.statements.flatMap((/** @type {Reply} */ statement) => statement.tables ?? []),
    ),
  ];
  const dropped =
    result.impact?.schema.filter((/** @type {Reply} */ entry) => entry.op === "removed") ?? [];
  const name = tables.find(
    (table) => !dropped.some((/** @type {Reply} */ entry) => entry.name === table),
  );
  if (!name) return ["list the tables"];
  if (!/^\w+$/.test(name))
    return [
      `SELECT * FROM ${quoteIdentifier(name)}`,
      `SELECT count(*) FROM ${quoteIdentifier(name)}`,
    ];
  return [`show ${name}`, `count ${name}`, `describe ${name}`];
}

/** @param {Scope} scope @param {Reply} result A preview or a write. */
const renderWriteResult = (scope, result) => [
  renderImpactDiff(result),
  result.statements
    .filter((/** @type {Reply} */ statement) => statement.rows)
    .map(renderResultTable),
  result.checks.map((/** @type {Reply} */ check) =>
    h(
      "p",
      "check",
      check.passed ? renderBadge("check passed", "success") : renderBadge("check failed", "danger"),
      " ",
      h("code", "muted", check.sql),
    ),
  ),
  result.operationId &&
    h(
      "div",
      "row",
      renderBadge("committed", "success"),
      h("code", "muted grow", result.operationId),
      renderButton("Undo", () => undoOperation(scope, result.operationId)),
    ),
];

/**
 * @param {string} database
 * @param {Turn} turn
 * @param {(request: string) => unknown} submitRequest
 * @param {HTMLElement} [stopButton] Shown while the request runs.
 */
export function renderTurn(
  database,
  { request, branch, isOnServer, events },
  submitRequest,
  stopButton,
) {
  const scope = { database, branch };
  const lastEvent = events.at(-1);
  const isComplete = lastEvent?.stage === "complete";
  const eventsSinceNote = events.slice(
    events.findLastIndex((event) => event.status === "note") + 1,
  );
  const findDoneEvent = (/** @type {string} */ stage) =>
    eventsSinceNote.find((event) => event.stage === stage && event.status === "done");
  const sql =
    findDoneEvent("plan")?.sql ??
    eventsSinceNote
      .map((event) => (event.status === "draft" ? event.text : ""))
      .join("")
      .replace(/^`+\w*\s*/gm, "");
  const dryRun = findDoneEvent("safety_check")?.result;
  const result = (findDoneEvent("execute") ?? findDoneEvent("preview"))?.result;
  return [
    h(
      "header",
      "row",
      h("strong", "grow title", request),
      branch !== "main" && renderBadge(branch),
      renderRiskBadge(dryRun?.risk),
      !isComplete && lastEvent?.status !== "question" && stopButton,
    ),
    h(
      "div",
      "body stack",
      renderStages(events, isComplete),
      events.map((event) => event.status === "note" && h("p", "warning", event.text)),
      sql ? renderSqlBlock(sql) : null,
      lastEvent?.status === "question" && renderPrompt(lastEvent),
      lastEvent?.error && renderError(new ApiError(lastEvent)),
      result &&
        (result.columns ? renderGrid(scope, sql, result) : renderWriteResult(scope, result)),
      findDoneEvent("complete") &&
        !isOnServer &&
        h(
          "div",
          "row",
          suggestFollowUps(dryRun, result).map(
            (suggestion) =>
              suggestion !== request &&
              renderButton(suggestion, () => submitRequest(suggestion), "suggestion"),
          ),
        ),
    ),
  ];
}

// The Activity view: pending approvals, then the history of a branch.
import { ApiError, callTool, getJson } from "./api.js";
import { renderApprovalCard } from "./approvals.js";
import { callWithApproval, showResultToast, undoOperation } from "./change.js";
import { h, setChildren, updateChildren } from "./dom.js";
import { renderImpactDiff, renderImpactSummary } from "./impact.js";
import { navigateTo, navigateToAsk } from "./route.js";
import { formatValue, highlightSql, renderSqlBlock } from "./values.js";
import {
  createCardList,
  isServer,
  renderBadge,
  renderButton,
  renderDisclosure,
  renderEmptyState,
  renderError,
  renderHeading,
  renderRiskBadge,
  renderServerNotice,
  renderTime,
} from "./widgets.js";

/** @import { Reply, Scope } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { Context, View } from "./route.js" */

const PAGE_SIZE = 30;
const DEMO_TIMEOUT_SECONDS = 2;
const INFINITE_QUERY_SQL =
  "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";

/**
 * Follows a chain of undos back to the original operation.
 * @param {Reply} operation
 * @param {Reply[]} pageOperations
 * @param {boolean} [isRedo]
 * @returns {Child}
 */
function renderUndoTitle(operation, pageOperations, isRedo = false) {
  const undone = pageOperations.find(({ operationId }) => operationId === operation.undoes);
  if (undone?.undoes) return renderUndoTitle(undone, pageOperations, !isRedo);
  return [isRedo ? "Redo: " : "Undo: ", undone ? renderTitle(undone, []) : operation.undoes];
}

/**
 * @param {Reply} operation
 * @param {Reply[]} pageOperations Used to show a referenced operation by title instead of by id.
 * @returns {Child}
 */
function renderTitle(operation, pageOperations) {
  if (operation.undoes) return renderUndoTitle(operation, pageOperations);
  if (operation.merged) return `Merge ${operation.merged}`;
  if (operation.restored) {
    const next = pageOperations.find(({ snapshotId }) => snapshotId === operation.restored);
    return next && next !== operation
      ? ["Restore to before: ", renderTitle(next, [])]
      : `Restore ${operation.restored}`;
  }
  if (operation.message && operation.message !== operation.sql)
    return formatValue(operation.message);
  return operation.sql ? h("code", {}, highlightSql(formatValue(operation.sql))) : operation.tool;
}

/**
 * If an approval is outdated, another program may keep writing, so the next prompt requests an
 * approval that also covers its later writes.
 * @param {Scope} scope
 * @param {string} snapshotId
 */
async function restoreSnapshot(scope, snapshotId) {
  const args = { ...scope, snapshotId, discardLaterWrites: false };
  /** @param {string} [previewId] */
  const sendRestore = async (previewId) => {
    try {
      return await callTool("restore_snapshot", args, previewId);
    } catch (error) {
      const isOutdated = error instanceof ApiError && error.reply.error.code === "IMPACT_CHANGED";
      if (!isOutdated || args.discardLaterWrites) throw error;
      args.discardLaterWrites = true;
      return callTool("restore_snapshot", args, previewId);
    }
  };
  showResultToast(await callWithApproval(sendRestore), `Restored ${snapshotId}.`);
}

/**
 * Fetches the operation only if `listEntry` may omit SQL, counts or definitions.
 * @param {Scope} scope
 * @param {Reply} listEntry
 */
async function loadOperationBody(scope, listEntry) {
  const { operationId, snapshotId, afterSnapshotId } = listEntry;
  const isComplete = listEntry.impact?.schema.length === 0 && !listEntry.sql?.cutFrom;
  const operation = isComplete
    ? listEntry
    : (await callTool("history", { ...scope, operationId })).operations[0];
  return [
    operation.sql && renderSqlBlock(formatValue(operation.sql)),
    renderImpactDiff(
      operation,
      afterSnapshotId && { database: scope.database, from: snapshotId, to: afterSnapshotId },
    ),
    h(
      "div",
      "meta",
      h("code", {}, operationId),
      h("span", {}, "state before: ", h("code", {}, snapshotId)),
    ),
  ];
}

/** @param {number} ms */
const formatDuration = (ms) =>
  ms < 1000 ? `${Number(ms.toPrecision(2))} ms` : `${(ms / 1000).toFixed(1)} s`;

/** @param {Context} context @param {Reply} operation @param {Reply[]} pageOperations */
function renderOperationCard({ scope, isReadOnly }, operation, pageOperations) {
  const restoreButton = renderButton(
    "Restore",
    () => restoreSnapshot(scope, operation.snapshotId),
    "borderless",
  );
  restoreButton.title = "Put the whole database back to just before this operation";
  const undoButton = renderButton(
    operation.undoes ? "Redo" : "Undo",
    () => undoOperation(scope, operation.operationId),
    "undo",
  );
  undoButton.disabled = Boolean(operation.undoneBy || operation.uncertain);
  const summary = [
    h(
      "div",
      "grow",
      h(
        "div",
        operation.undoneBy ? "title undone" : "title",
        renderTitle(operation, pageOperations),
      ),
      h(
        "div",
        "meta",
        h("b", {}, operation.client),
        renderTime(operation.time),
        h("span", {}, formatDuration(operation.durationMs)),
        renderImpactSummary(operation.impact),
        operation.externalWriteBefore && renderBadge("another program wrote before this", "warn"),
      ),
    ),
    h(
      "div",
      "row",
      operation.uncertain && renderBadge("uncertain", "warn"),
      operation.undoneBy && renderBadge("undone"),
      renderRiskBadge(operation.risk),
      !isReadOnly && [restoreButton, undoButton],
    ),
  ];
  return renderDisclosure(summary, () => loadOperationBody(scope, operation));
}

const renderDemoBanner = () =>
  h(
    "div",
    "banner row",
    h(
      "div",
      "grow",
      h("strong", {}, "Try to break this demo"),
      h(
        "p",
        "muted",
        `A DROP stops for your approval. A runaway query times out, here after ${DEMO_TIMEOUT_SECONDS} seconds.`,
      ),
    ),
    renderButton("Drop a table", () => navigateToAsk("DROP TABLE order_items")),
    renderButton("Run a runaway query", () =>
      navigateToAsk(INFINITE_QUERY_SQL, DEMO_TIMEOUT_SECONDS),
    ),
  );

/** @param {Context} context @returns {View} */
export function createView(context) {
  const { scope, databaseInfo, isDemo, isReadOnly } = context;
  const [approvalList, timeline, footer] = [
    h("div", "stack"),
    h("div", "list"),
    h("div", "footer"),
  ];
  const showApprovals = createCardList(approvalList, "id", renderApprovalCard);
  const showTimeline = createCardList(timeline, "operationId", (operation, pageOperations) =>
    renderOperationCard(context, operation, pageOperations),
  );
  /** @type {string[]} The `before` argument of each page after the first. */
  const cursorStack = [];
  let latestSequence = 0;
  const filter = h("input", {
    type: "search",
    "aria-label": "Table",
    placeholder: "Filter by table",
  });
  filter.addEventListener("input", () => {
    cursorStack.length = 0;
    refreshTimeline();
  });

  /** @param {Reply} page */
  const renderFooter = ({ operations, nextBefore }) => [
    operations.length === 0 &&
      (filter.value
        ? renderEmptyState("No changes to that table", "Type its whole name, or clear the box.")
        : renderEmptyState(
            "No changes yet",
            "Whatever an agent writes appears here within a second, and can be undone.",
            !isReadOnly && renderButton("Make a change", () => navigateTo({ view: "ask" })),
          )),
    cursorStack.length > 1 &&
      renderButton("Newest", () => cursorStack.splice(0) && refreshTimeline()),
    cursorStack.length > 0 && renderButton("Newer", () => cursorStack.pop() && refreshTimeline()),
    nextBefore && renderButton("Older", () => cursorStack.push(nextBefore) && refreshTimeline()),
  ];

  async function refreshTimeline() {
    const sequence = ++latestSequence;
    const historyArguments = {
      ...scope,
      limit: PAGE_SIZE,
      before: cursorStack.at(-1),
      table: filter.value.trim(),
    };
    try {
      const [page] = await Promise.all([
        isServer(databaseInfo) ? null : callTool("history", historyArguments),
        getJson("approvals").then(
          ({ approvals }) => sequence === latestSequence && showApprovals(approvals),
        ),
      ]);
      if (sequence !== latestSequence || !page) return;
      showTimeline(page.operations);
      updateChildren(footer, renderFooter(page));
    } catch (error) {
      setChildren(footer, renderError(error));
    }
  }

  if (isServer(databaseInfo))
    return {
      node: h(
        "div",
        "stack",
        renderHeading("Activity", ""),
        approvalList,
        renderServerNotice("Nothing here can change", scope.database),
      ),
      refresh: refreshTimeline,
    };
  const title = renderHeading(
    "Activity",
    `Every change to ${scope.database} on ${scope.branch}, newest first.`,
    filter,
  );
  return {
    node: h("div", "stack", title, approvalList, isDemo && renderDemoBanner(), timeline, footer),
    refresh: refreshTimeline,
  };
}

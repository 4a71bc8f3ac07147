// Write calls, with the approval and conflict prompts that they may need. An impact is always
// displayed before it is approved.
import { ApiError, callTool } from "./api.js";
import { h } from "./dom.js";
import { renderConflicts, renderImpactDiff } from "./impact.js";
import { promptForChoice, renderRiskBadge, showToast } from "./widgets.js";

/** @import { Reply, Scope } from "./api.js" */

/** @param {Reply} rejection */
export const renderRejection = (rejection) => [
  h("p", {}, renderRiskBadge(rejection.risk), " ", rejection.error.message),
  h("pre", "request", rejection.request),
  renderImpactDiff(rejection),
];

/**
 * @param {(previewId?: string) => Promise<Reply>} sendCall
 * @param {string} [approvedPreviewId] Of an impact that was displayed.
 * @returns {Promise<Reply | null>} Null if the user declined.
 */
export async function callWithApproval(sendCall, approvedPreviewId) {
  try {
    return await sendCall(approvedPreviewId);
  } catch (error) {
    if (!(error instanceof ApiError) || !error.reply.previewId) throw error;
    const title = approvedPreviewId ? "The impact has changed" : "This needs your approval";
    const answer = await promptForChoice(title, renderRejection(error.reply), { apply: "Apply" });
    return answer ? callWithApproval(sendCall, error.reply.previewId) : null;
  }
}

/** @param {string} name @param {object} args */
export const callWriteTool = (name, args) =>
  callWithApproval((approvedPreviewId) => callTool(name, args, approvedPreviewId));

/**
 * Returns the button label for one of the `choices` of a CONFLICT.
 * @param {{ resolve?: string, strategy?: string }} choice
 * @param {string[]} versionLabels
 */
function describeChoice({ resolve, strategy }, versionLabels) {
  /** @type {Record<string, string>} */
  const labels = {
    keep: `Keep “${versionLabels[1]}”`,
    apply: `Take “${versionLabels[2]}”`,
    renumber: "Keep both, with new ids",
    rows: "Write the branch's rows",
    replay: "Run the branch's SQL again",
  };
  return labels[resolve ?? strategy ?? ""];
}

/**
 * Calls `undo` or `merge`, and prompts for a resolution whenever a reply has conflicts.
 * @param {string} name
 * @param {object} args
 * @param {string[]} versionLabels The labels of base, ours and theirs.
 * @param {object} [choice] The resolution that the user selected for the previous conflicts.
 * @returns {Promise<Reply | null>} Null if the user declined.
 */
export async function callMergeTool(name, args, versionLabels, choice = {}) {
  try {
    return await callWriteTool(name, { ...args, ...choice });
  } catch (error) {
    if (!(error instanceof ApiError) || !error.reply.conflicts?.length) throw error;
    /** @type {Reply[]} */
    const choices = error.reply.choices;
    const labels = Object.fromEntries(
      choices.map((choice, index) => [index, describeChoice(choice, versionLabels)]),
    );
    const index = await promptForChoice(
      error.message,
      renderConflicts(error.reply, versionLabels),
      labels,
    );
    return index ? callMergeTool(name, args, versionLabels, choices[Number(index)]) : null;
  }
}

/**
 * Shows `message` and the warnings of `reply`.
 * @param {Reply | null} reply Null, for a declined call, shows nothing.
 * @param {string} message
 */
export const showResultToast = (reply, message) =>
  reply && showToast([message, ...(reply.warnings ?? [])].join(" "));

/** @param {Scope} scope @param {string} operationId */
export async function undoOperation(scope, operationId) {
  const versionLabels = ["After the operation", "Now", "Before the operation"];
  showResultToast(
    await callMergeTool("undo", { ...scope, operationId }, versionLabels),
    `Took back ${operationId}.`,
  );
}

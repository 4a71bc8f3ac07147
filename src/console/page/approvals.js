// Pending approvals, for all databases.
import { postJson } from "./api.js";
import { callWithApproval, renderRejection } from "./change.js";
import { h } from "./dom.js";
import { renderBadge, renderButton, renderTime, showToast } from "./widgets.js";

/** @import { Reply } from "./api.js" */

/** @param {Reply} approval */
export function renderApprovalCard({
  id,
  client,
  tool,
  database,
  expires,
  refusal: rejection,
  request,
}) {
  const path = `approvals/${encodeURIComponent(id)}`;
  async function applyApproval() {
    if (
      await callWithApproval(
        (previewId) => postJson(`${path}/apply`, {}, previewId),
        rejection.previewId,
      )
    )
      showToast("Applied.");
  }
  async function rejectApproval() {
    await postJson(`${path}/reject`);
    showToast("Cancelled. Nothing was changed.");
  }
  return h(
    "article",
    "card approval",
    h(
      "header",
      "row",
      h(
        "div",
        "grow",
        h("strong", {}, `${client} is waiting for your approval`),
        h(
          "div",
          "meta",
          h("span", {}, `${tool} on ${database}`),
          h("span", {}, "expires ", renderTime(expires)),
        ),
      ),
      rejection.production && renderBadge("production", "danger"),
      h(
        "div",
        "row",
        renderButton("Cancel", rejectApproval),
        renderButton("Apply", applyApproval, "primary"),
      ),
    ),
    h("div", "body stack", renderRejection({ ...rejection, request })),
  );
}

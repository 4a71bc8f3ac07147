// The Branches view: fork, switch, compare, merge and discard.
import { callTool } from "./api.js";
import { callMergeTool, callWriteTool, showResultToast } from "./change.js";
import { formatCount, h, setChildren } from "./dom.js";
import { renderImpactDiff } from "./impact.js";
import { navigateTo } from "./route.js";
import { renderRowCounts } from "./rows.js";
import {
  createCardList,
  createLoader,
  isServer,
  renderBadge,
  renderButton,
  renderDisclosure,
  renderEmptyState,
  renderField,
  renderForm,
  renderHeading,
  renderSelect,
  renderServerNotice,
  renderTime,
  showToast,
} from "./widgets.js";

/** @import { Reply, Scope } from "./api.js" */
/** @import { Context, View } from "./route.js" */

/** @param {string} database @param {{from?: string, to?: string}} range */
async function loadComparison(database, range) {
  const reply = await callTool("diff", { database, ...range });
  return renderImpactDiff(reply, { database, from: reply.fromSnapshotId, to: reply.toSnapshotId });
}

/** @param {Scope} scope @param {Reply} branch @param {() => void} onMerged */
function renderBranchCard(
  { database, branch: currentBranch },
  { name, parent, created, unmerged = {} },
  onMerged,
) {
  async function mergeBranch() {
    const reply = await callMergeTool("merge", { database, branch: name }, [
      "At the fork",
      parent,
      name,
    ]);
    showResultToast(reply, `Merged ${name} into ${parent}.`);
    if (reply) onMerged();
  }
  async function discardBranch() {
    if (!(await callWriteTool("branch", { database, action: "discard", name }))) return;
    showToast(`Discarded ${name}.`);
    if (name === currentBranch) navigateTo({ branch: parent });
  }
  const summary = [
    h(
      "div",
      "grow",
      h("div", "title", name, " ", name === currentBranch && renderBadge("current", "accent")),
      h(
        "div",
        "meta",
        h("span", {}, `from ${parent}`),
        renderTime(created),
        renderRowCounts(unmerged),
        unmerged.schema > 0 && h("span", "chip", formatCount(unmerged.schema, "schema change")),
        "schema" in unmerged &&
          !Object.values(unmerged).some(Boolean) &&
          h("span", "chip", "nothing to merge"),
      ),
    ),
    h(
      "div",
      "row",
      renderButton("Discard", discardBranch, "borderless"),
      name !== currentBranch && renderButton("Switch", () => navigateTo({ branch: name })),
      renderButton("Merge", mergeBranch),
    ),
  ];
  return renderDisclosure(summary, () => loadComparison(database, { to: name }));
}

/** @param {Context} context @returns {View} */
export function createView({ scope, branches, databaseInfo }) {
  const { database } = scope;
  if (isServer(databaseInfo))
    return {
      node: h(
        "div",
        "stack",
        renderHeading("Branches", ""),
        renderServerNotice("No branches here", database),
      ),
    };
  const [list, comparisonNode, footer] = [h("div", "list"), h("div", "stack"), h("div")];
  const showBranches = createCardList(list, "name", (branch) =>
    renderBranchCard(scope, branch, () => setChildren(comparisonNode)),
  );
  const refreshBranches = createLoader(footer, async () => {
    const { branches: entries } = await callTool("branch", { database, action: "list" });
    showBranches(
      entries.map((/** @type {Reply} */ branch) => ({ ...branch, ageSeconds: undefined })),
    );
    return (
      entries.length === 0 &&
      renderEmptyState("No branches", "Fork one to rehearse a change without touching the file.")
    );
  });
  const forkForm = renderForm(
    "Fork",
    async ({ name, from }) => {
      await callTool("branch", { database, action: "create", name, from });
      navigateTo({ branch: name });
    },
    renderField(
      "New branch",
      h("input", { name: "name", required: true, placeholder: "add-email" }),
    ),
    renderField("From", renderSelect(branches, scope.branch, { name: "from" })),
  );
  const compareForm = renderForm(
    "Compare",
    async (range) =>
      setChildren(
        comparisonNode,
        h("p", "muted", "As of ", renderTime(new Date().toISOString())),
        await loadComparison(database, range),
      ),
    renderField("Base", renderSelect(branches, "main", { name: "from" })),
    renderField("Against", renderSelect(branches, branches[1], { name: "to" })),
  );
  const title = renderHeading(
    "Branches",
    "Private forks. The file stays as it is until you merge.",
  );
  const compareSection = branches.length > 1 && [
    h("h2", {}, "Compare"),
    compareForm,
    comparisonNode,
  ];
  return {
    node: h("div", "stack", title, forkForm, list, footer, compareSection),
    refresh: refreshBranches,
  };
}

// The Audit log view: the tool calls of all clients.
import { getJson } from "./api.js";
import { h } from "./dom.js";
import { highlightSql } from "./values.js";
import {
  createLoader,
  renderBadge,
  renderButton,
  renderEmptyState,
  renderHeading,
  renderTable,
  renderTableRow,
  renderTime,
} from "./widgets.js";

/** @import { Reply } from "./api.js" */
/** @import { View } from "./route.js" */

const PAGE_SIZE = 100;
const COLUMNS = ["Time", "Client", "Tool", "Outcome", "Database", "What", "Rows", "ms"];

/** @param {Reply} entry */
const formatSubject = ({ action, name, table, path, undoes, snapshotId, branch }) =>
  [action, name, table, path, undoes, snapshotId, branch !== "main" && branch]
    .filter(Boolean)
    .join(" ");

/** @param {Reply} entry */
const renderEntryRow = (entry) =>
  renderTableRow(
    renderTime(entry.time),
    entry.client,
    entry.tool,
    h(
      "span",
      "row",
      renderBadge(entry.outcome, entry.outcome === "ok" ? "success" : "danger"),
      entry.approvedByPerson && renderBadge("approved"),
    ),
    h("span", { title: entry.database }, entry.database?.split("/").at(-1)),
    h(
      "code",
      { class: "clipped", title: entry.sql },
      entry.sql ? highlightSql(entry.sql) : formatSubject(entry),
    ),
    entry.rows,
    entry.durationMs,
  );

/** @returns {View} */
export function createView() {
  const list = h("div", "stack audit");
  const filter = h("input", {
    type: "search",
    "aria-label": "Filter",
    placeholder: "Filter by any text",
  });
  let limit = PAGE_SIZE;
  function showMoreEntries() {
    limit += PAGE_SIZE;
    refreshEntries();
  }
  const refreshEntries = createLoader(list, async () => {
    const { entries } = await getJson(`audit?limit=${limit}&q=${encodeURIComponent(filter.value)}`);
    if (entries.length === 0)
      return renderEmptyState(
        "No calls found",
        "Shorten the filter, or check in Settings that calls are logged.",
      );
    return [
      h("section", "file", renderTable(COLUMNS, entries.map(renderEntryRow))),
      entries.length === limit && h("div", "footer", renderButton("Show more", showMoreEntries)),
    ];
  });
  filter.addEventListener("input", refreshEntries);
  const title = renderHeading("Audit log", "Every tool call, including rejected ones.", filter);
  return { node: h("div", "stack", title, list), refresh: refreshEntries, onAudit: refreshEntries };
}

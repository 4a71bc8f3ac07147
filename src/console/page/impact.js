// Renders an impact as a diff, and conflicts side by side.
import { formatCount, h } from "./dom.js";
import {
  collectColumnNames,
  formatKey,
  getColumnValue,
  renderRowCounts,
  renderTableDiff,
  SIGNS,
} from "./rows.js";
import { formatValue, highlightSql, renderCell } from "./values.js";
import { renderBadge, renderTable } from "./widgets.js";

/** @import { Reply } from "./api.js" */
/** @import { SnapshotRange } from "./rows.js" */

/** The rows of later tables are loaded on request. */
const MAX_EXPANDED_TABLES = 4;

/**
 * A one-line summary of `impact`.
 * @param {Reply} [impact]
 */
export function renderImpactSummary(impact) {
  const { tables = [], schema = [] } = impact ?? {};
  return [
    tables
      .slice(0, 3)
      .map((/** @type {Reply} */ entry) => h("span", "chip", entry.table, renderRowCounts(entry))),
    tables.length > 3 && h("span", "chip", `${tables.length - 3} more`),
    schema.length > 0 && h("span", "chip", formatCount(schema.length, "schema change")),
    impact &&
      !impact.totals &&
      tables.length + schema.length === 0 &&
      h("span", "chip", "no rows changed"),
  ];
}

/**
 * Returns the lengths of the common prefix and the common suffix of `a` and `b`.
 * @param {string[]} a
 * @param {string[]} b
 */
function countCommonAffixes(a, b) {
  const minLength = Math.min(a.length, b.length);
  let [prefixLength, suffixLength] = [0, 0];
  while (prefixLength < minLength && a[prefixLength] === b[prefixLength]) prefixLength++;
  while (
    prefixLength + suffixLength < minLength &&
    a.at(-1 - suffixLength) === b.at(-1 - suffixLength)
  )
    suffixLength++;
  return [prefixLength, suffixLength];
}

/** @param {string} text @param {string} otherLine The corresponding line in the other version. */
function highlightLineChange(text, otherLine) {
  const [tokens, otherTokens] = [text, otherLine].map((line) => line.split(/(\W)/));
  const [prefixLength, suffixLength] = countCommonAffixes(tokens, otherTokens);
  const [start, middle, end] = [
    [0, prefixLength],
    [prefixLength, tokens.length - suffixLength],
    [tokens.length - suffixLength],
  ].map((range) => tokens.slice(...range).join(""));
  return [
    highlightSql(start),
    middle !== "" && h("mark", {}, highlightSql(middle)),
    highlightSql(end),
  ];
}

/**
 * Shows the common leading and trailing lines of the two definitions as context.
 * @param {Reply} entry
 */
function renderDefinitionDiff(entry) {
  const [before, after] = [entry.before, entry.after].map((sql) =>
    sql === undefined ? [] : formatValue(sql).split("\n"),
  );
  const [prefixLength, suffixLength] = countCommonAffixes(before, after);
  const [removed, added] = [before, after].map((lines) =>
    lines.slice(prefixLength, lines.length - suffixLength),
  );
  /**
   * @param {string[]} lines
   * @param {string} op
   * @param {string} sign
   * @param {string[]} [otherLines]
   */
  const renderLines = (lines, op, sign, otherLines) =>
    lines.map((line, i) =>
      h(
        "div",
        `line ${op}`,
        h("i", {}, sign),
        otherLines?.length === lines.length
          ? highlightLineChange(line, otherLines[i])
          : highlightSql(line),
      ),
    );
  return h(
    "section",
    "file",
    h(
      "header",
      {},
      h("strong", {}, entry.name),
      h("span", "muted", `${entry.type} ${entry.op}`),
      entry.renamedFrom && renderBadge(`was ${entry.renamedFrom}`),
    ),
    renderLines(before.slice(0, prefixLength), "", ""),
    renderLines(removed, "removed", SIGNS.removed, added),
    renderLines(added, "added", SIGNS.added, removed),
    renderLines(after.slice(after.length - suffixLength), "", ""),
  );
}

/**
 * @param {Reply} reply Of any tool that reports an impact.
 * @param {SnapshotRange} [snapshotRange] The states before and after, if they are stored.
 */
export function renderImpactDiff({ impact, warnings = [] }, snapshotRange) {
  const { tables = [], schema = [], omittedTables = 0, omittedSchema = 0, totals } = impact ?? {};
  const omittedCount = omittedTables + omittedSchema;
  return h(
    "div",
    "stack",
    warnings.map((/** @type {string} */ warning) => h("p", "warning", warning)),
    schema.map(renderDefinitionDiff),
    tables.map((/** @type {Reply} */ entry, /** @type {number} */ i) =>
      renderTableDiff(entry, snapshotRange, i >= MAX_EXPANDED_TABLES),
    ),
    omittedCount > 0 &&
      h(
        "p",
        "warning",
        `${formatCount(omittedCount, "more object")} changed too. In all: `,
        renderRowCounts(totals ?? {}),
      ),
    impact &&
      tables.length + schema.length + omittedCount === 0 &&
      h("p", "muted", "No rows or definitions differ."),
  );
}

/**
 * Returns a [heading, version] pair for each version that `conflict` compares.
 * @param {Reply} conflict
 * @param {string[]} versionLabels
 * @returns {[string, Reply | string | null][]}
 */
function listVersions(conflict, versionLabels) {
  if ("replay" in conflict)
    return [
      ["The branch's rows", conflict.rows],
      ["Its SQL, run again", conflict.replay],
    ];
  /** @type {[string, Reply][]} */
  const blocker = conflict.blockedBy
    ? [[`Blocked by, in ${conflict.blockedBy.table}`, conflict.blockedBy.row]]
    : [];
  return [
    [versionLabels[0], conflict.base],
    [versionLabels[1], conflict.ours],
    [versionLabels[2], conflict.theirs],
    ...blocker,
  ];
}

/** @param {Reply} conflict @param {string[]} versionLabels */
function renderConflict(conflict, versionLabels) {
  const columns = listVersions(conflict, versionLabels);
  const versions = columns.map(([, version]) =>
    typeof version === "string" ? { definition: version } : version,
  );
  const rows = collectColumnNames(versions).map((name) => {
    const values = versions.map((version) => getColumnValue(version, name));
    const differsFromBase = (/** @type {unknown} */ value) =>
      JSON.stringify(value) !== JSON.stringify(values[0]);
    return h(
      "tr",
      {},
      h("td", "gutter", name),
      values.map((value) => renderCell(value, differsFromBase(value) ? "conflicting" : "")),
    );
  });
  const names = columns.map(([heading, version]) => (version ? heading : `${heading} (absent)`));
  return h(
    "section",
    "file",
    h(
      "header",
      {},
      h("strong", {}, conflict.table ?? conflict.name),
      formatKey(conflict.key),
      h("span", "muted end", conflict.reason),
    ),
    rows.length > 0 && renderTable(["", ...names], rows, "diff"),
  );
}

/**
 * @param {Reply} reply A CONFLICT.
 * @param {string[]} versionLabels The labels of base, ours and theirs.
 */
export const renderConflicts = ({ conflicts, conflictCount, choices }, versionLabels) => [
  conflicts.map((/** @type {Reply} */ conflict) => renderConflict(conflict, versionLabels)),
  conflictCount > conflicts.length &&
    h("p", "warning", `There are ${conflictCount} conflicts in all.`),
  choices.length === 0 &&
    h("p", "warning", "No choice resolves this. Change what is listed, and try again."),
];

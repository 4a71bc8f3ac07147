// Selects the rows of a report that docs/performance.md shows.

/** @type {[label: string, group: string, measure: string, baseline?: RegExp][]} */
const SUMMARY_ROWS = [
  ["Start to first response", "reads", "Start to first response"],
  ["Read one row", "reads", "One row, tight loop"],
  ["Read one row, spaced", "reads", "One row, spaced"],
  ["Read 200 rows", "reads", "200 rows, tight loop"],
  ["Read 200 rows, spaced", "reads", "200 rows, spaced"],
  ["Size of 200 rows", "reads", "200 rows, full result"],
  ["Peak memory", "reads", "Peak memory"],
  ["Size of `tools/list`", "context", "`tools/list`,"],
  ["Preview ten rows, 1 GB", "preview", "1 GB, rollback, tight loop", /^backup/],
  ["Write ten rows, 10 MB", "execute", "10 MB, rollback, tight loop"],
  ["Write ten rows, 10 MB, WAL", "execute", "10 MB, WAL, tight loop"],
  ["Write ten rows, 1 GB", "execute", "1 GB, rollback, tight loop"],
  ["Store growth per write", "execute", "Store growth per write"],
  ["First write, 1 GB", "first", "rollback"],
  ["Application's slowest concurrent commit", "first", "Slowest of"],
  ["Write after an external write, 1 GB", "outside", "1 GB, rollback"],
  ["The same, WAL not checkpointed", "outside", "1 GB, WAL not checkpointed, tight loop"],
  ["Fork, 1 GB", "versions", "fork, 1 GB, rollback"],
  ["Merge ten rows, 1 GB", "versions", "merge, 1 GB, rollback"],
  ["Undo ten rows, 1 GB", "versions", "undo, 1 GB, rollback"],
  ["Restore, 100 MB", "upkeep", "restore_snapshot"],
  ["Preview a million updates", "bulk", "preview update, rollback"],
  ["Execute a million updates", "bulk", "execute update, rollback"],
  ["`list_tables`, 2,000 tables", "schema", "`list_tables`, 2,000 tables"],
  ["Import 100 MB of CSV", "files", "import 100 MB"],
  ["Export 100 MB of CSV", "files", "export 100 MB"],
  ["CLI: read one row", "cli", "query, one row"],
  ["CLI: write one row", "cli", "execute, one row"],
  ["Console: first paint", "console", "First paint"],
  ["PostgreSQL: read 200 rows", "servers", "PostgreSQL: 200 rows over MCP"],
];

/**
 * Throws if `rows` lacks a selected measure.
 * @param {import("./report.js").ReportRow[]} rows
 * @returns {string} A Markdown table.
 */
export function formatSummary(rows) {
  const lines = SUMMARY_ROWS.map(([label, group, measure, baseline = /^/]) => {
    const row = rows.find(
      ({ cells, group: rowGroup }) =>
        rowGroup === group && cells[0].startsWith(measure) && baseline.test(cells[2]),
    );
    if (!row) throw new Error(`group '${group}' has no measure '${measure}'`);
    const [, value, comparison, ratio, target] = row.cells;
    const missedTarget = row.result === "missed" ? `, **misses** ${target}` : "";
    return `| ${label} | ${value} | ${comparison} | ${ratio}${missedTarget} |`;
  });
  return ["| Measure | localdb | Baseline | Ratio |", "|---|--:|---|---|", ...lines].join("\n");
}

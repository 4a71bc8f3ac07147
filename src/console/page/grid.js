// A paginated query result.
import { callTool, exportRows } from "./api.js";
import { renderChart } from "./chart.js";
import { h, quoteIdentifier, updateChildren } from "./dom.js";
import { renderCell } from "./values.js";
import { isServer, renderButton, renderTable } from "./widgets.js";

/** @import { Reply, Scope } from "./api.js" */

export const PAGE_ROWS = 100;

/**
 * @param {Reply} table From a schema tool.
 * @param {Reply} database
 * @param {string[]} [columns] Empty for all columns.
 */
export const buildSelectSql = ({ name, sqlName }, database, columns = []) =>
  `SELECT ${columns.map(quoteIdentifier).join(", ") || "*"} FROM ${isServer(database) ? (sqlName ?? name) : quoteIdentifier(name)}`;

/**
 * The planner may return more than PAGE_ROWS rows.
 * @param {Reply} result
 */
export const truncateToFirstPage = (result) =>
  result.rows.length > PAGE_ROWS
    ? { ...result, rows: result.rows.slice(0, PAGE_ROWS), truncated: true, nextOffset: PAGE_ROWS }
    : result;

/** @param {Scope} scope @param {string} sql @param {string} format */
async function downloadRows(scope, sql, format) {
  const href = URL.createObjectURL(await exportRows(scope, sql, format));
  h("a", { href, download: `rows.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/**
 * Clicking a row focuses it, which expands its long values.
 * @param {Reply} result Has `columns` and `rows`.
 */
export const renderResultTable = ({ columns, rows }) =>
  renderTable(
    columns,
    rows.map((/** @type {unknown[]} */ row) =>
      h(
        "tr",
        { tabindex: -1 },
        row.map((value) => renderCell(value)),
      ),
    ),
  );

/**
 * @param {Scope} scope
 * @param {string} sql
 * @param {Reply} firstPage The reply of `query` for offset 0.
 */
export function renderGrid(scope, sql, firstPage) {
  const node = h("section", "file grid");

  /** @param {number[]} offsets Of each visited page; the last is loaded. */
  const loadPage = async (offsets) =>
    renderPage(
      await callTool("query", { ...scope, sql, limit: PAGE_ROWS, offset: offsets.at(-1) }),
      offsets,
    );

  /** @param {Reply} page @param {number[]} offsets @returns {HTMLElement} */
  function renderPage(page, offsets) {
    const start = offsets[offsets.length - 1];
    const range = page.rows.length ? `Rows ${start + 1}–${start + page.rows.length}` : "No rows";
    return updateChildren(
      node,
      h(
        "header",
        {},
        h("span", "muted grow", `${range} · ${page.executionTimeMs} ms`),
        start > 0 && renderButton("Previous", () => loadPage(offsets.slice(0, -1))),
        page.nextOffset && renderButton("Next", () => loadPage([...offsets, page.nextOffset])),
        renderButton("Reload", () => loadPage(offsets), "borderless"),
        ["csv", "json"].map((format) =>
          renderButton(format.toUpperCase(), () => downloadRows(scope, sql, format), "borderless"),
        ),
      ),
      page.warnings?.map((/** @type {string} */ warning) => h("p", "warning", warning)),
      start === 0 && !page.truncated && renderChart(page.columns, page.rows),
      renderResultTable(page),
    );
  }

  return renderPage(firstPage, [0]);
}

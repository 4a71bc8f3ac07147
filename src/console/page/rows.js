// The row diff of one table: sample rows, or all rows with pagination.
import { callTool } from "./api.js";
import { formatCount, h, setChildren } from "./dom.js";
import { formatValue, renderCell } from "./values.js";
import { loadInto, renderButton, renderTable } from "./widgets.js";

/** @import { Reply } from "./api.js" */

/** @typedef {{database: string, from: string, to: string}} SnapshotRange Two snapshot ids. */
/** @typedef {{cursor: string, start: number}} PageStart `start` is a row index. */

export const SIGNS = { added: "+", removed: "−", changed: "~" };
const [PAGE_ROWS, MAX_UNSORTED_COLUMNS] = [25, 6];

/** @param {Reply} counts Has `added`, `removed` and `changed`. */
export const renderRowCounts = (counts) =>
  h(
    "span",
    "counts",
    Object.entries(SIGNS).map(
      ([op, sign]) =>
        counts[op] > 0 &&
        h(
          "span",
          { class: op, title: `${formatCount(counts[op], "row")} ${op}` },
          sign,
          counts[op].toLocaleString("en"),
        ),
    ),
    counts.storageChanged &&
      (counts.mayRemoveRows
        ? h("span", "removed", "rows may be removed")
        : h("span", "muted", "storage changed")),
  );

/** @param {(Reply | null)[]} rows */
export const collectColumnNames = (rows) => [
  ...new Set(rows.flatMap((row) => Object.keys(row ?? {}))),
];

/** @param {Reply | null | undefined} row @param {string} name */
export const getColumnValue = (row, name) =>
  row && Object.hasOwn(row, name) ? row[name] : undefined;

/** @param {unknown[]} [key] */
export const formatKey = (key) => key?.map(formatValue).join(", ");

/**
 * In a wide table, lists the changed columns first so that they are visible without scrolling.
 * @param {Reply[]} rows
 */
function listDisplayColumns(rows) {
  const allColumns = collectColumnNames(
    rows.flatMap(({ row, before, after }) => [row, before, after]),
  );
  const changedColumns = collectColumnNames(
    rows.flatMap(({ op, before, after }) => (op === "changed" ? [before, after] : [])),
  );
  return allColumns.length > MAX_UNSORTED_COLUMNS
    ? [...new Set([...changedColumns, ...allColumns])]
    : allColumns;
}

/** @param {Reply} change @param {string[]} names */
function renderChangeRows(change, names) {
  const isUpdate = change.op === "changed";
  /** @param {Reply | undefined} version @param {string} name */
  function renderVersionCell(version, name) {
    const isChanged = [change.before, change.after].some(
      (row) => getColumnValue(row, name) !== undefined,
    );
    return isChanged
      ? renderCell(getColumnValue(version, name), isUpdate ? "highlighted" : "")
      : renderCell(getColumnValue(change.row, name), "muted");
  }
  /** @param {Reply | undefined} version @param {"added" | "removed"} op */
  const renderRow = (version, op) =>
    (isUpdate || change.op === op) &&
    h(
      "tr",
      op,
      h(
        "td",
        { class: "gutter", title: formatKey(change.key) },
        SIGNS[op],
        " ",
        formatKey(change.key),
      ),
      names.map((name) => renderVersionCell(version, name)),
    );
  return [renderRow(change.before, "removed"), renderRow(change.after, "added")];
}

/** @param {Reply[]} rows */
function renderChangeTable(rows) {
  const names = listDisplayColumns(rows);
  return renderTable(
    ["key", ...names],
    rows.map((change) => renderChangeRows(change, names)),
    "diff",
  );
}

/**
 * @param {HTMLElement} node
 * @param {HTMLElement} controls
 * @param {SnapshotRange} snapshotRange
 * @param {string} tableName
 * @param {number} rowCount
 */
function createPager(node, controls, snapshotRange, tableName, rowCount) {
  const createPageStart = (/** @type {number} */ start) => ({ cursor: String(start), start });
  /** @type {PageStart[]} The visited pages; the last is displayed. */
  let pageStack = [];
  /** @type {PageStart | null} */
  let nextPage = null;
  const rangeLabel = h("span", "muted");
  const [firstButton, previousButton, nextButton, lastButton] = [
    renderButton("First", () => loadPage([createPageStart(0)]), "borderless"),
    renderButton(
      "Previous",
      () =>
        loadPage(
          pageStack.length > 1
            ? pageStack.slice(0, -1)
            : [createPageStart(Math.max(0, pageStack[0].start - PAGE_ROWS))],
        ),
      "borderless",
    ),
    renderButton("Next", () => nextPage && loadPage([...pageStack, nextPage]), "borderless"),
    renderButton(
      "Last",
      () => loadPage([createPageStart(PAGE_ROWS * Math.floor((rowCount - 1) / PAGE_ROWS))]),
      "borderless",
    ),
  ];

  /** @param {PageStart[]} pages */
  async function loadPage(pages) {
    const { cursor, start } = pages[pages.length - 1];
    const { changes: rows, nextCursor } = await callTool("diff", {
      ...snapshotRange,
      table: tableName,
      cursor,
      limit: PAGE_ROWS,
    });
    const end = start + rows.length;
    [pageStack, nextPage] = [pages, nextCursor ? { cursor: nextCursor, start: end } : null];
    setChildren(
      rangeLabel,
      `${(start + 1).toLocaleString("en")}–${end.toLocaleString("en")} of ${rowCount.toLocaleString("en")}`,
    );
    firstButton.ariaDisabled = previousButton.ariaDisabled = String(start === 0);
    nextButton.ariaDisabled = lastButton.ariaDisabled = String(!nextPage);
    if (!rangeLabel.isConnected)
      setChildren(
        controls,
        nextPage && [rangeLabel, firstButton, previousButton, nextButton, lastButton],
      );
    return setChildren(node, renderChangeTable(rows)).firstChild;
  }

  return () => loadInto(node, () => loadPage([createPageStart(0)]));
}

/**
 * @param {Reply} entry An element of `impact.tables`.
 * @param {SnapshotRange} [snapshotRange] If absent, only `entry.samples` is shown.
 * @param {boolean} [isCollapsed]
 */
export function renderTableDiff(entry, snapshotRange, isCollapsed) {
  const rowCount = entry.added + entry.removed + entry.changed;
  const [body, controls] = [h("div", "rows"), h("span", "row end pager")];
  const samples = entry.samples ?? [];
  if (snapshotRange && rowCount > 0) {
    const loadRows = createPager(body, controls, snapshotRange, entry.table, rowCount);
    if (isCollapsed) setChildren(controls, renderButton("Show rows", loadRows, "borderless"));
    else loadRows();
  } else {
    setChildren(body, samples.length > 0 && renderChangeTable(samples));
    setChildren(
      controls,
      rowCount > samples.length &&
        h("span", "muted", `${samples.length} of ${formatCount(rowCount, "row")} shown`),
    );
  }
  return h(
    "section",
    "file",
    h("header", {}, h("strong", {}, entry.table), renderRowCounts(entry), controls),
    body,
  );
}

// The Schema view: tables, columns, indexes and foreign keys.
import { callTool, fetchAllPages } from "./api.js";
import { renderDiagram } from "./diagram.js";
import { formatCount, h } from "./dom.js";
import { buildSelectSql, PAGE_ROWS, renderGrid } from "./grid.js";
import { buildHash, getRoute, navigateTo } from "./route.js";
import { formatValue, renderSqlBlock } from "./values.js";
import {
  createLoader,
  isServer,
  loadInto,
  renderBadge,
  renderButton,
  renderEmptyState,
  renderHeading,
  renderTable,
  renderTableRow,
} from "./widgets.js";

/** @import { Reply, Scope } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { Context, View } from "./route.js" */

const MAX_CONCURRENT_CALLS = 2;
/** A larger diagram takes seconds, so it is drawn only on request. */
const MAX_AUTO_DIAGRAM_TABLES = 100;

/** @param {string} name */
const renderTableLink = (name) => h("a", { href: buildHash({ table: name }) }, name);

/** @param {Reply[]} tables */
const renderOptionalDiagram = (tables) =>
  tables.length > 0 && renderDiagram(tables, (name) => buildHash({ table: name }));

/** @param {Reply} entry */
const formatRowCount = ({ rowCount, estimated }) =>
  typeof rowCount !== "number" ? "" : (estimated ? "about " : "") + formatCount(rowCount, "row");

/** @param {Scope} scope @param {string} name */
async function describeTable(scope, name) {
  const description = await fetchAllPages("describe_table", { ...scope, table: name }, "columns");
  description.referencedBy ??= [];
  return description;
}

/** @param {string} title @param {string[]} headers @param {HTMLElement[]} rows */
const renderSection = (title, headers, rows) =>
  rows.length > 0 &&
  h("section", "file", h("header", {}, h("strong", {}, title)), renderTable(headers, rows));

/**
 * The diagram of the foreign keys from and to one table.
 * @param {Scope} scope
 * @param {Reply} description
 */
async function loadAdjacentDiagram(scope, description) {
  const tables = description.foreignKeys.length > 0 ? [description] : [];
  const referencesTable = (/** @type {Reply} */ key) =>
    key.table.toLowerCase() === description.name.toLowerCase();
  for (const name of description.referencedBy.filter(
    (/** @type {string} */ other) => other !== description.name,
  )) {
    const child = await describeTable(scope, name);
    tables.push({ ...child, foreignKeys: child.foreignKeys.filter(referencesTable) });
  }
  return renderOptionalDiagram(tables.filter(({ foreignKeys }) => foreignKeys.length > 0));
}

/**
 * @param {string} name
 * @param {Reply} description
 * @param {HTMLElement} rowsNode
 * @param {HTMLElement} diagramNode
 */
function renderTableDetails(name, description, rowsNode, diagramNode) {
  return [
    renderHeading(
      name,
      `${description.type} ${formatRowCount(description) && `· ${formatRowCount(description)}`}`,
      renderButton("All tables", () => navigateTo({})),
    ),
    rowsNode,
    renderSection(
      "Columns",
      ["Name", "Type", "Rules", "Default"],
      description.columns.map((/** @type {Reply} */ column) =>
        renderTableRow(
          h("code", {}, column.name),
          h("code", "muted", column.type),
          h(
            "span",
            "row",
            column.primaryKey && renderBadge("primary key", "accent"),
            column.notNull && renderBadge("not null"),
            column.generated && renderBadge("generated"),
            column.hidden && renderBadge("hidden", "warn"),
          ),
          "default" in column && h("code", {}, formatValue(column.default)),
        ),
      ),
    ),
    renderSection(
      "Foreign keys",
      ["Columns", "Refer to", "On delete"],
      description.foreignKeys.map((/** @type {Reply} */ key) =>
        renderTableRow(
          key.columns.join(", "),
          [renderTableLink(key.table), key.references && ` (${key.references.join(", ")})`],
          key.onDelete,
        ),
      ),
    ),
    renderSection(
      "Indexes",
      ["Name", "Columns", ""],
      description.indexes.map((/** @type {Reply} */ index) =>
        renderTableRow(
          index.name,
          index.columns?.map((/** @type {string?} */ part) => part ?? "an expression").join(", "),
          index.unique && renderBadge("unique"),
        ),
      ),
    ),
    diagramNode,
    [description, ...(description.triggers ?? [])].map(
      (object) => object.sql && renderSqlBlock(formatValue(object.sql)),
    ),
  ];
}

/**
 * Returns [name, signature] for each table that may have a foreign key. The signature changes when
 * its keys do.
 * @param {Scope} scope
 * @returns {Promise<[string, string][]>}
 */
async function listReferencingTables(scope) {
  const { tables } = await fetchAllPages("schema_snapshot", scope, "tables");
  // An entry that exceeds the reply size limit has a `note` instead of its columns.
  return tables
    .filter(
      (/** @type {Reply} */ { columns, constraints, note }) =>
        (note && !columns) || JSON.stringify([columns, constraints]).includes("REFERENCES"),
    )
    .map((/** @type {Reply} */ { name, columns, constraints }) => [
      name,
      JSON.stringify([name, columns, constraints]),
    ]);
}

/**
 * Returns a node and a function that draws the diagram in it. Only new or changed tables are
 * described again.
 * @param {Scope} scope
 */
function createSchemaDiagram(scope) {
  /** @type {Map<string, Reply>} */
  const descriptionCache = new Map();
  const node = h("div");
  let [renderedKey, isRequested] = ["", false];
  /** @type {Child} */
  let renderedDiagram;
  function requestFullDiagram() {
    isRequested = true;
    return refreshDiagram();
  }
  /** @type {() => Promise<void>} */
  const refreshDiagram = createLoader(node, async () => {
    const tables = await listReferencingTables(scope);
    if (tables.length > MAX_AUTO_DIAGRAM_TABLES && !isRequested)
      return h(
        "div",
        "banner row",
        h(
          "span",
          "grow",
          `${formatCount(tables.length, "table")} have foreign keys. Each table's page draws those around it.`,
        ),
        renderButton("Draw them all", requestFullDiagram),
      );
    if (String(tables) === renderedKey) return renderedDiagram;
    const uncachedTables = tables
      .filter(([, signature]) => !descriptionCache.has(signature))
      .values();
    await Promise.all(
      Array.from({ length: MAX_CONCURRENT_CALLS }, async () => {
        for (const [name, signature] of uncachedTables)
          descriptionCache.set(signature, await describeTable(scope, name));
      }),
    );
    renderedKey = String(tables);
    renderedDiagram = renderOptionalDiagram(
      tables
        .flatMap(([, signature]) => descriptionCache.get(signature) ?? [])
        .filter(({ foreignKeys }) => foreignKeys.length),
    );
    return renderedDiagram;
  });
  return { node, refresh: refreshDiagram };
}

/** @param {Scope} scope */
async function loadTableList(scope) {
  const { tables } = await fetchAllPages("list_tables", scope, "tables");
  return (
    renderSection(
      "Tables and views",
      ["Name", "Kind", "Size"],
      tables.map((/** @type {Reply} */ entry) =>
        renderTableRow(
          renderTableLink(entry.name),
          h("span", "muted", entry.type),
          entry.note ?? formatRowCount(entry),
        ),
      ),
    ) ||
    renderEmptyState(
      "No tables yet",
      "Run a CREATE TABLE in Ask.",
      renderButton("Open Ask", () => navigateTo({ view: "ask" })),
    )
  );
}

/** @param {Context} context @param {Reply} description */
async function loadFirstRows({ scope, databaseInfo }, description) {
  /** @type {{name?: string, columns?: Reply[]}} */
  const { name, columns = [] } = description;
  const hiddenColumns = new Set(
    databaseInfo.hidden?.map((/** @type {string} */ entry) => entry.toLowerCase()),
  );
  const visibleColumns = columns
    .map((column) => column.name)
    .filter((column) => !hiddenColumns.has(`${name}.${column}`.toLowerCase()));
  const sql = buildSelectSql(
    description,
    databaseInfo,
    visibleColumns.length < columns.length ? visibleColumns : [],
  );
  return renderGrid(scope, sql, await callTool("query", { ...scope, sql, limit: PAGE_ROWS }));
}

/**
 * The rows are queried once, so that they do not move while an agent writes, and because each query
 * is audited.
 * @param {Context} context
 * @param {string} name
 */
function createTableView(context, name) {
  const [node, rowsNode, diagramNode] = [h("div", "stack"), h("div"), h("div")];
  const refreshView = createLoader(node, async () => {
    const description = await describeTable(context.scope, name);
    if (!rowsNode.firstChild) loadInto(rowsNode, () => loadFirstRows(context, description));
    loadInto(diagramNode, () => loadAdjacentDiagram(context.scope, description));
    return renderTableDetails(name, description, rowsNode, diagramNode);
  });
  return { node, refresh: refreshView };
}

/** @param {Context} context */
function createOverview({ scope, databaseInfo }) {
  const [list, diagram] = [h("div"), createSchemaDiagram(scope)];
  const showList = createLoader(list, () => loadTableList(scope));
  const scopeLabel = isServer(databaseInfo)
    ? scope.database
    : `${scope.database} on ${scope.branch}`;
  const title = renderHeading("Schema", `${scopeLabel}. Choose a table for its columns and rows.`);
  return {
    node: h("div", "stack overview", title, diagram.node, list),
    refresh: () => Promise.all([showList(), diagram.refresh()]),
  };
}

/** @param {Context} context @returns {View} */
export function createView(context) {
  const { node, refresh: refreshView } = getRoute().table
    ? createTableView(context, getRoute().table)
    : createOverview(context);
  if (!isServer(context.databaseInfo)) return { node, refresh: refreshView };
  refreshView(); // Local store changes say nothing about a server.
  return { node };
}

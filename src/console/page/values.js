// Formatting of SQLite values, and SQL syntax highlighting.
import { h } from "./dom.js";

/**
 * @param {any} value Encoded as in docs/tools.md, "Values".
 * @returns {string}
 */
export function formatValue(value) {
  if (value === null) return "NULL";
  if (typeof value !== "object") return String(value);
  const text = value.int ?? value.real ?? value.text ?? `x'${value.blob ?? value.textHex}'`;
  return value.cutFrom ? `${text}… (${value.cutFrom.toLocaleString("en")} bytes)` : text;
}

/** @param {any} value @returns {number} NaN unless it is a number. */
export const toNumber = (value) =>
  typeof value === "number" ? value : Number(value?.int ?? value?.real);

/**
 * @param {any} value Undefined gives an empty cell.
 * @param {string} [className]
 */
export function renderCell(value, className = "") {
  if (value === undefined) return h("td");
  const type = value === null ? "null" : Number.isNaN(toNumber(value)) ? "" : "number";
  return h("td", `value ${type} ${className}`, h("span", {}, formatValue(value)));
}

const KEYWORD_PATTERN = `
  add all alter and as asc autoincrement begin between by cascade case check column commit
  constraint create default delete desc distinct drop else end exists foreign from group having if
  in index inner insert into is join key left like limit not null offset on or order pragma
  primary recursive references rename replace returning select set table then to trigger union
  unique update using values view when where with`
  .trim()
  .split(/\s+/)
  .join("|");
const TOKEN_PATTERN = new RegExp(
  `(--.*|'[^']*'|"[^"]*"|\\[[^\\]\\n]*\\]|\\b\\d+(?:\\.\\d+)?\\b|\\b(?:${KEYWORD_PATTERN})\\b)`,
  "i",
);
const MAX_HIGHLIGHT_LENGTH = 20000;

/** @param {string} token */
const getTokenClass = (token) =>
  ({ "-": "muted", "'": "string", '"': "name", "[": "name" })[token[0]] ??
  (/^\d/.test(token) ? "literal" : "keyword");

/** @param {string} sql */
export const highlightSql = (sql) =>
  sql.length > MAX_HIGHLIGHT_LENGTH
    ? sql
    : sql
        .split(TOKEN_PATTERN)
        .map((part, i) => (i % 2 ? h("span", getTokenClass(part), part) : part));

/** @param {string} sql */
export const renderSqlBlock = (sql) => h("pre", "sql", highlightSql(sql));

// Generated databases, cached by their spec, and the scratch copies that are measured.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import process from "node:process";

import { runBaselineCommand } from "./baseline.js";
import { settings } from "./settings.js";

/** @typedef {"rollback" | "WAL"} Mode */
/** @typedef {{name: string, rowCount: number, sql: string}} DatabaseSpec */

/** @type {Mode[]} */
export const MODES = ["rollback", "WAL"];

/**
 * Returns SQL for a pseudorandom number derived from the column `i` and `seed`.
 * @param {number} seed
 */
export const buildRandomSql = (seed) => `((i + ${seed}) * 2654435761 % 4294967291)`;

/**
 * Returns a WITH clause for a table `series` whose `i` runs from `first` to `last`.
 * @param {number} first
 * @param {number} last
 */
export const buildSeriesSql = (first, last) =>
  `WITH RECURSIVE series(i) AS (SELECT ${first} UNION ALL SELECT i + 1 FROM series WHERE i < ${last})`;

/** The values of a row of `items` after its key: about 100 bytes when stored. */
const ITEM_VALUES_SQL = `0, printf('item %010d', ${buildRandomSql(1)}), printf('%036d%037d', ${buildRandomSql(2)}, ${buildRandomSql(3)})`;

/**
 * Returns a spec for one table, `items`, whose `n` starts at 0 so that its sum counts the
 * updates.
 * @param {string} name @param {number} rowCount
 * @param {{pragma?: string, id?: string, key?: string, extraColumns?: string, extraValues?: string,
 *   suffix?: string}} [layout]
 * @returns {DatabaseSpec}
 */
export function createItemsSpec(name, rowCount, layout = {}) {
  const {
    pragma = "",
    id = "INTEGER PRIMARY KEY",
    key = "i",
    extraColumns = "",
    extraValues = "",
    suffix = "",
  } = layout;
  const sql = `${pragma}; CREATE TABLE items(id ${id}, n INTEGER, label TEXT, body TEXT${extraColumns}) ${suffix};
    ${buildSeriesSql(1, rowCount)} INSERT INTO items SELECT ${key}, ${ITEM_VALUES_SQL}${extraValues} FROM series`;
  return { name, rowCount, sql };
}

export const SIZES = [
  createItemsSpec("10 MB", 1e5),
  createItemsSpec("100 MB", 1e6),
  createItemsSpec("1 GB", 1e7),
];
export const [SMALL, MEDIUM, LARGE] = SIZES;

/**
 * @param {DatabaseSpec} spec
 * @returns {Promise<string>} The cached file's path. Do not modify the file.
 */
export async function getCachedDatabase({ name, sql }) {
  const hash = createHash("sha256").update(sql).digest("hex").slice(0, 8);
  const path = join(settings.cacheDirectory, `${name.replaceAll(/\W+/g, "-")}-${hash}.db`);
  if (!fs.existsSync(path)) {
    process.stderr.write(`Generating ${path}\n`);
    const temporaryPath = createScratchPath();
    await runBaselineCommand(temporaryPath, "sql", sql);
    fs.renameSync(temporaryPath, path);
  }
  return path;
}

let scratchCount = 0;

/** @returns {string} An unused path, which clearScratch() deletes. */
export function createScratchPath() {
  fs.mkdirSync(settings.scratchDirectory, { recursive: true });
  return join(settings.scratchDirectory, `${++scratchCount}.db`);
}

export function clearScratch() {
  fs.rmSync(settings.scratchDirectory, { recursive: true, force: true });
}

/**
 * Syncs the copy, so that its writeback does not overlap a timed commit.
 * @param {DatabaseSpec | string} source @param {Mode} [mode] @returns {Promise<string>}
 */
export async function copyDatabase(source, mode = "rollback") {
  const path = createScratchPath();
  fs.copyFileSync(typeof source === "string" ? source : await getCachedDatabase(source), path);
  fs.chmodSync(path, 0o600);
  const file = fs.openSync(path, "r+");
  fs.fsyncSync(file);
  fs.closeSync(file);
  if (mode === "WAL") await runBaselineCommand(path, "sql", "PRAGMA journal_mode=WAL");
  return path;
}

/**
 * @param {string} directory
 * @returns {number} The total size of its files in bytes, recursively.
 */
export function getDirectorySize(directory) {
  return fs.readdirSync(directory, { withFileTypes: true }).reduce((sum, entry) => {
    const path = join(directory, entry.name);
    return sum + (entry.isDirectory() ? getDirectorySize(path) : fs.statSync(path).size);
  }, 0);
}

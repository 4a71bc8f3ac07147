// The standard small write: ten rows of `items`, one in each tenth of the table, different on each
// call.
import assert from "node:assert/strict";

import { runBaselineCommand } from "./baseline.js";
import { copyDatabase } from "./data.js";
import { Localdb } from "./localdb.js";

export class UpdateGenerator {
  #ids = [];

  /**
   * @param {{rowCount: number, formatKey?: (id: number) => string}} table `formatKey` formats a
   *   row's key as an SQL literal.
   */
  constructor({ rowCount, formatKey = String }) {
    this.stride = Math.floor(rowCount / 10);
    this.formatKey = formatKey;
  }

  /** @returns {string} */
  getNextSql() {
    const offset = 1 + (((this.#ids.length / 10) * 7919) % this.stride);
    const ids = Array.from({ length: 10 }, (_, decile) =>
      this.formatKey(decile * this.stride + offset),
    );
    this.#ids.push(...ids);
    return `UPDATE items SET n = n + 1 WHERE id IN (${ids})`;
  }

  /**
   * Asserts, from another process, that the file contains the updates.
   * @param {string} path @param {number} [undoneCount] The number of row updates that were undone.
   */
  async verifyUpdates(path, undoneCount = 0) {
    const expected = this.#ids.length - undoneCount;
    const { value } = await runBaselineCommand(
      path,
      "sql",
      `SELECT sum(n) FROM items WHERE id IN (${this.#ids})`,
    );
    assert.equal(value, expected, `the file contains ${value} updates, expected ${expected}`);
  }
}

/**
 * Starts localdb on a new copy of `spec`. Returns samplers that each apply the next update.
 * @param {import("./data.js").DatabaseSpec} spec @param {import("./data.js").Mode} mode
 */
export async function startWriter(spec, mode) {
  const server = await Localdb.start(await copyDatabase(spec, mode));
  const updates = new UpdateGenerator(spec);
  const previews = new UpdateGenerator(spec);
  let undoneCount = 0;
  const execute = () => server.callAndAssertImpact("execute", { sql: updates.getNextSql() }, 10);
  return {
    server,
    updates,
    preview: async () =>
      (await server.callAndAssertImpact("preview", { sql: previews.getNextSql() }, 10)).ms,
    execute: async () => (await execute()).ms,
    undo: async () => {
      const { operationId } = await execute();
      undoneCount += 10;
      return (await server.callAndAssertImpact("undo", { operationId }, 10)).ms;
    },
    verifyUpdates: () => updates.verifyUpdates(server.path, undoneCount),
  };
}

// Client for a localdb server with its own data directory.
import assert from "node:assert/strict";

import { Client } from "./client.js";
import { settings } from "./settings.js";

export class Localdb extends Client {
  name = "localdb";

  /** @param {string} path @param {string[]} [flags] */
  constructor(path, flags = []) {
    const dataDirectory = `${path}.store`;
    super([settings.localdbPath, "mcp", "--timeout", "150", ...flags, path], {
      LOCALDB_DATA_DIR: dataDirectory,
    });
    this.path = path;
    this.dataDirectory = dataDirectory;
  }

  /** @param {string} path @param {string[]} [flags] @returns {Promise<Localdb>} */
  static start(path, flags) {
    return new Localdb(path, flags).initialize();
  }

  /** @param {string} sql */
  runQuery(sql) {
    return this.callTool("query", { sql });
  }

  /**
   * @param {string} tool
   * @param {object} [args]
   * @param {object} [meta]
   * @returns {Promise<any>} The parsed response, with `ms`.
   */
  async callToolJson(tool, args, meta) {
    const { text, ms } = await this.callTool(tool, args, meta);
    return { ...JSON.parse(text), ms };
  }

  /**
   * Calls `tool` and asserts that its impact is `expectedRowCount` rows.
   * @param {string} tool
   * @param {object} args
   * @param {number} expectedRowCount
   * @param {object} [meta]
   */
  async callAndAssertImpact(tool, args, expectedRowCount, meta) {
    const response = await this.callToolJson(tool, args, meta);
    const actualRowCount = response.impact.tables.reduce(
      (sum, table) => sum + table.added + table.removed + table.changed,
      0,
    );
    assert.equal(
      actualRowCount,
      expectedRowCount,
      `${tool} reported ${actualRowCount} rows, expected ${expectedRowCount}`,
    );
    if (["execute", "undo", "merge"].includes(tool))
      assert.ok(response.snapshotId, `${tool} returned no snapshotId`);
    return response;
  }
}

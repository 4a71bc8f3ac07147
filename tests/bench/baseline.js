// Client for the baseline.c process.
import { JsonLineProcess } from "./child.js";
import { settings } from "./settings.js";

/** @typedef {{ms: number, value: number, changes: number, pagesWritten: number}} Result */

export class Baseline extends JsonLineProcess {
  /** @param {string} path */
  constructor(path) {
    super([settings.baselinePath]);
    this.path = path;
  }

  /**
   * @param {"sql" | "backup" | "copy" | "compare"} command
   * @param {string} [argument]
   * @returns {Promise<Result>}
   */
  async runCommand(command, argument = "-") {
    return (await this.sendRequest([command, this.path, argument.replaceAll("\n", " ")].join("\t")))
      .message;
  }

  /** @param {string} sql */
  runSql(sql) {
    return this.runCommand("sql", sql);
  }
}

/**
 * Runs one command in a new baseline process, which then exits.
 * @param {string} path
 * @param {"sql" | "backup" | "copy" | "compare"} command
 * @param {string} [argument]
 */
export async function runBaselineCommand(path, command, argument) {
  const baseline = new Baseline(path);
  return baseline.runCommand(command, argument).finally(() => baseline.close());
}

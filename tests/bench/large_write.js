// Measures one large write with preview, with execute, and directly in SQLite.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";

import { runBaselineCommand } from "./baseline.js";
import { copyDatabase } from "./data.js";
import { Localdb } from "./localdb.js";
import { computeMedian } from "./measure.js";

/** @typedef {{spec: import("./data.js").DatabaseSpec, sql: string, rowCount: number}} Workload */
/** @typedef {{ms: number, megabytes: number}} Cost */

export const WRITE_TOOLS = ["preview", "execute"];

const CHECKSUM_QUERY = "SELECT count(*) + sum(n) FROM items";

/** Starts a new server, so that its peak memory reflects only this call. */
async function measureToolCall(path, tool, args, rowCount) {
  const server = await Localdb.start(path);
  const { ms } = await server.callAndAssertImpact(tool, args, rowCount);
  const megabytes = server.getPeakMegabytes();
  await server.close();
  return { ms, megabytes };
}

async function measureRound({ spec, sql, rowCount }, mode) {
  const [path, baselinePath] = [await copyDatabase(spec, mode), await copyDatabase(spec, mode)];
  await measureToolCall(
    path,
    "execute",
    { sql: "UPDATE items SET label = 'first snapshot' WHERE id = 1" },
    1,
  );
  const preview = await measureToolCall(path, "preview", { sql }, rowCount);
  const baseline = await runBaselineCommand(baselinePath, "sql", `BEGIN; ${sql}; COMMIT`);
  const execute = await measureToolCall(
    path,
    "execute",
    { sql, confirmDestructive: true },
    rowCount,
  );
  assert.equal(baseline.changes, rowCount);
  const [localdbChecksum, baselineChecksum] = await Promise.all(
    [path, baselinePath].map((filePath) => runBaselineCommand(filePath, "sql", CHECKSUM_QUERY)),
  );
  assert.equal(
    localdbChecksum.value,
    baselineChecksum.value,
    "execute and the bare statement left different rows",
  );
  for (const filePath of [path, baselinePath, `${path}.store`])
    rmSync(filePath, { recursive: true });
  return { preview, execute, baseline };
}

/**
 * @param {Workload} workload
 * @param {import("./data.js").Mode} mode
 * @param {number} roundCount Each round uses new database copies.
 * @returns {Promise<{preview: Cost, execute: Cost, baselineMs: number}>} Median times and the
 *   highest peaks.
 */
export async function measureLargeWrite(workload, mode, roundCount) {
  const rounds = [];
  while (rounds.length < roundCount) rounds.push(await measureRound(workload, mode));
  const summarizeRounds = (method) => ({
    ms: computeMedian(rounds.map((round) => round[method].ms)),
    megabytes: Math.max(...rounds.map((round) => round[method].megabytes)),
  });
  return {
    preview: summarizeRounds("preview"),
    execute: summarizeRounds("execute"),
    baselineMs: summarizeRounds("baseline").ms,
  };
}

/**
 * @param {import("./report.js").Report} report
 * @param {string} name
 * @param {Cost} fullCost
 * @param {Cost} tenthCost
 */
export function reportGrowth(report, name, fullCost, tenthCost) {
  report.addRatio(
    `${name}: growth in time`,
    fullCost.ms,
    ["10% of the workload", tenthCost.ms],
    10,
  );
  report.addRatio(
    `${name}: growth in memory`,
    fullCost.megabytes,
    ["10% of the workload", tenthCost.megabytes],
    10,
    " MB",
  );
}

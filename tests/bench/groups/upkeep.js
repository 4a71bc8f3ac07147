import assert from "node:assert/strict";

import { runBaselineCommand } from "../baseline.js";
import { createCommandSampler } from "../command.js";
import { MEDIUM, createScratchPath, SMALL } from "../data.js";
import { measureInterleaved, TIGHT_LOOP } from "../measure.js";
import { settings } from "../settings.js";
import { startWriter } from "../updates.js";

export const title = "Natural-language queries, history, restore and maintenance";

const OPERATION_COUNT = 1000;

/**
 * @param {import("../localdb.js").Localdb} server
 * @param {string} tool
 * @param {string[]} args
 * @param {string} expectedText
 */
const createCliSampler = ({ path, dataDirectory }, tool, args, expectedText) =>
  createCommandSampler(
    [settings.localdbPath, tool, path, ...args],
    (output) => output.includes(expectedText),
    dataDirectory,
  );

/** Samplers for calls whose cost must not depend on the database size or the operation count. */
function createConstantCostSamplers({ server, updates }) {
  const createToolSampler = (tool, args, expectedText) => async () => {
    const { text, ms } = await server.callTool(tool, args);
    assert.ok(text.includes(expectedText), `${tool} response lacks '${expectedText}'`);
    return ms;
  };
  const sql = `UPDATE items SET n = 0 WHERE id = ${updates.stride}`;
  return {
    dry_run: createToolSampler("dry_run", { sql }, '"moderate"'),
    history: createToolSampler("history", {}, "operationId"),
    append_insight: createToolSampler(
      "append_insight",
      { insight: "n counts the updates" },
      "counts the updates",
    ),
    "ask, offline, at the command line": createCliSampler(
      server,
      "ask",
      ["show items where id = 7"],
      "item ",
    ),
    "history at the command line": createCliSampler(server, "history", [], "UPDATE items"),
  };
}

/** @param {import("../main.js").Bench} bench */
export async function runGroup({ report, runCase }) {
  await runCase("Maintenance", async () => {
    const [small, medium] = [
      await startWriter(SMALL, "rollback"),
      await startWriter(MEDIUM, "rollback"),
    ];
    for (let index = 0; index < OPERATION_COUNT; index++)
      await Promise.all([medium.execute(), index < 20 && small.execute()]);
    const [smallSamplers, mediumSamplers] = [
      createConstantCostSamplers(small),
      createConstantCostSamplers(medium),
    ];
    for (const name of Object.keys(mediumSamplers)) {
      const [mediumMs, smallMs] = await measureInterleaved(
        [mediumSamplers[name], smallSamplers[name]],
        TIGHT_LOOP,
      );
      report.addRatio(
        `${name}, 100 MB and 1,000 operations`,
        mediumMs,
        ["10 MB and 20 operations", smallMs],
        2,
      );
    }

    const { server } = medium;
    const sampleCopy = async () =>
      (await runBaselineCommand(server.path, "copy", createScratchPath())).ms;
    const sampleRestore = async () => {
      const { snapshotId } = await server.callAndAssertImpact(
        "execute",
        { sql: medium.updates.getNextSql() },
        10,
      );
      return (await server.callAndAssertImpact("restore_snapshot", { snapshotId }, 10)).ms;
    };
    const [restoreMs, doctorMs, copyMs] = await measureInterleaved(
      [sampleRestore, createCliSampler(server, "doctor", [], "ok"), sampleCopy],
      { roundCount: 3 },
    );
    const baseline = ["copy, sync and checksum", copyMs];
    report.addRatio("restore_snapshot, 100 MB", restoreMs, baseline);
    report.addRatio("doctor, 100 MB and 1,000 operations", doctorMs, baseline);
    report.addRatio(
      "prune --all, 100 MB and 1,000 operations",
      await createCliSampler(server, "prune", ["--all"], "forgotten")(),
      baseline,
    );
  });
}

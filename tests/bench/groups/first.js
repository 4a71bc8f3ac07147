import assert from "node:assert/strict";
import { rmSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { Baseline, runBaselineCommand } from "../baseline.js";
import { copyDatabase, LARGE, MODES, createScratchPath } from "../data.js";
import { Localdb } from "../localdb.js";
import { measureInterleaved } from "../measure.js";
import { UpdateGenerator } from "../updates.js";

export const title = "First execute at 1 GB";

/** Requires that `path` has no store, and deletes the store afterwards. */
async function measureFirstExecute(path, updates) {
  const server = await Localdb.start(path);
  const { ms } = await server.callAndAssertImpact("execute", { sql: updates.getNextSql() }, 10, {
    progressToken: "first",
  });
  await server.close();
  rmSync(server.dataDirectory, { recursive: true });
  return { ms, notificationCount: server.progressCount };
}

async function measureCopy(path) {
  const copyPath = createScratchPath();
  const { ms, value } = await runBaselineCommand(path, "copy", copyPath);
  assert.equal(value, statSync(path).size, "the copy's size differs from the source's");
  rmSync(copyPath);
  return ms;
}

/**
 * Commits from another process every 20 ms until `operation` resolves. Returns each commit's
 * milliseconds.
 */
async function measureConcurrentCommits(operation, path, updates) {
  const externalWriter = new Baseline(path);
  const completion = operation.then(() => true);
  const times = [];
  while (!(await Promise.race([completion, sleep(20)])))
    times.push((await externalWriter.runSql(updates.getNextSql())).ms);
  return times;
}

/** @param {import("../main.js").Bench} bench */
export async function runGroup({ report, runCase }) {
  for (const mode of MODES) {
    await runCase(mode, async () => {
      const path = await copyDatabase(LARGE, mode);
      const updates = new UpdateGenerator(LARGE);
      const sampleUncontended = async () => (await measureFirstExecute(path, updates)).ms;
      const [executeMs, copyMs] = await measureInterleaved(
        [sampleUncontended, () => measureCopy(path)],
        { roundCount: 3 },
      );
      report.addRatio(mode, executeMs, ["copy, sync and checksum", copyMs], 1.5);

      const contended = measureFirstExecute(path, updates);
      const commitTimes = await measureConcurrentCommits(contended, path, updates);
      const { ms, notificationCount } = await contended;
      report.addCondition(
        `Progress, ${mode}`,
        `${notificationCount} notifications`,
        "≥ 1",
        notificationCount > 0,
      );
      const name = `Slowest of ${commitTimes.length} concurrent external commits, ${mode}`;
      report.addRatio(
        name,
        commitTimes.length ? Math.max(...commitTimes) : NaN,
        ["the first execute", ms],
        0.5,
      );
      await updates.verifyUpdates(path);
    });
  }
}

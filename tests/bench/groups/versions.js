import assert from "node:assert/strict";

import { Baseline } from "../baseline.js";
import { copyDatabase, MODES, SIZES, SMALL } from "../data.js";
import { computeMedian, measureInterleaved } from "../measure.js";
import { startWriter, UpdateGenerator } from "../updates.js";

export const title = "Fork, diff, merge and undo of ten rows";

/** DoltLite 0.50.12 in process at 100 MB, in milliseconds. These are not measured in this run. */
const DOLTLITE_MS = { fork: 0.4, merge: 1.5, undo: 1.3 };
const STEPS = ["fork", "diff", "merge", "undo"];
const SCHEDULE = { roundCount: 5, burstSize: 4 };

/**
 * Forks, diffs, merges and undoes one branch, and appends each step's duration to `times`. Main is
 * written after the fork and after the merge, so that neither merge nor undo is a fast-forward.
 */
async function runBranchCycle({ server, updates, execute }, times) {
  const branch = `b${times.fork.length}`;
  const fork = await server.callToolJson("branch", { action: "create", name: branch });
  assert.equal(fork.branches[0].name, branch);
  await server.callAndAssertImpact("execute", { sql: updates.getNextSql(), branch }, 10);
  await execute();
  const diff = await server.callAndAssertImpact("diff", { to: branch }, 10);
  const merge = await server.callAndAssertImpact("merge", { branch }, 10);
  await execute();
  const undo = await server.callAndAssertImpact("undo", { operationId: merge.operationId }, 10);
  await server.callToolJson("branch", {
    action: "discard",
    name: branch,
    confirmDestructive: true,
  });
  for (const [step, response] of Object.entries({ fork, diff, merge, undo }))
    times[step].push(response.ms);
  return 0;
}

async function startBareCommit(mode) {
  const baseline = new Baseline(await copyDatabase(SMALL, mode));
  const updates = new UpdateGenerator(SMALL);
  return async () => {
    const { ms, changes } = await baseline.runSql(updates.getNextSql());
    assert.equal(changes, 10);
    return ms;
  };
}

function reportStep(report, mode, step, medianTimes, commitMs) {
  SIZES.forEach(({ name: size }, index) => {
    const name = `${step}, ${size}, ${mode}`;
    if (index > 0) report.addRatio(name, medianTimes[index], ["10 MB", medianTimes[0]], 2);
    if (index > 0 && mode === "rollback")
      report.addRatio(name, medianTimes[index], ["bare commit", commitMs], 3);
  });
  if (mode === "WAL" && DOLTLITE_MS[step])
    report.addRatio(`${step}, 100 MB, WAL`, medianTimes[1], ["DoltLite", DOLTLITE_MS[step]]);
}

/** @param {import("../main.js").Bench} bench */
export async function runGroup({ report, runCase }) {
  for (const mode of MODES) {
    await runCase(mode, async () => {
      const writers = [];
      for (const size of SIZES) writers.push(await startWriter(size, mode));
      for (const writer of writers) await writer.execute();
      const times = writers.map(() => Object.fromEntries(STEPS.map((step) => [step, []])));
      const cycleSamplers = writers.map(
        (writer, index) => () => runBranchCycle(writer, times[index]),
      );
      const [commitMs] = await measureInterleaved(
        [await startBareCommit(mode), ...cycleSamplers],
        SCHEDULE,
      );
      for (const step of STEPS) {
        const medianTimes = times.map((stepTimes) => computeMedian(stepTimes[step]));
        reportStep(report, mode, step, medianTimes, commitMs);
      }
      for (const { server, updates } of writers)
        await updates.verifyUpdates(server.path, 10 * times[0].fork.length);
    });
  }
}

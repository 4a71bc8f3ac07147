import assert from "node:assert/strict";

import { runBaselineCommand } from "../baseline.js";
import { LARGE, MODES, getCachedDatabase, SMALL } from "../data.js";
import { measureInterleaved, SPACED, TIGHT_LOOP } from "../measure.js";
import { startWriter } from "../updates.js";

export const title = "Preview of ten rows";

async function sampleBackup() {
  const { ms, value } = await runBaselineCommand(await getCachedDatabase(LARGE), "backup");
  assert.ok(value * 4096 > 0.9e9, `the backup has only ${value} pages`);
  return ms;
}

/** @param {import("../main.js").Bench} bench */
export async function runGroup({ report, runCase }) {
  let backupMs;
  for (const mode of MODES) {
    await runCase(mode, async () => {
      backupMs ??= (await measureInterleaved([sampleBackup], { roundCount: 3 }))[0];
      const writers = [await startWriter(SMALL, mode), await startWriter(LARGE, mode)];
      const samplers = writers.map((writer) => writer.preview);
      for (const schedule of [TIGHT_LOOP, SPACED]) {
        const [smallMs, largeMs] = await measureInterleaved(samplers, schedule);
        const name = `1 GB, ${mode}, ${schedule.name}`;
        report.addRatio(name, largeMs, ["10 MB", smallMs], 2);
        report.addSpeedup(name, largeMs, ["backup into `:memory:`", backupMs], 500);
      }
      for (const { server } of writers) {
        const { value } = await runBaselineCommand(
          server.path,
          "sql",
          "SELECT n FROM items WHERE id = 1",
        );
        assert.equal(value, 0, "a preview changed the file");
      }
    });
  }
}

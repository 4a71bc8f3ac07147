import assert from "node:assert/strict";
import { existsSync, statSync } from "node:fs";

import { Baseline, runBaselineCommand } from "../baseline.js";
import { LARGE, MODES, getCachedDatabase, SMALL } from "../data.js";
import { measureInterleaved, SPACED } from "../measure.js";
import { startWriter } from "../updates.js";

export const title = "Execute of ten rows after an external write of ten rows";

const getWalSize = (path) => (existsSync(`${path}-wal`) ? statSync(`${path}-wal`).size : 0);

/** The external writer leaves no WAL frames, so only a full comparison can detect its write. */
async function measureAfterCheckpoint(report, writer, mode) {
  const { path } = writer.server;
  const sampleExecute = async () => {
    await runBaselineCommand(
      path,
      "sql",
      `${writer.updates.getNextSql()}; PRAGMA wal_checkpoint(TRUNCATE)`,
    );
    assert.equal(getWalSize(path), 0, "the WAL is not empty after the checkpoint");
    return writer.execute();
  };
  const sampleCompare = async () => {
    const { ms, value } = await runBaselineCommand(path, "compare", await getCachedDatabase(LARGE));
    assert.ok(value >= 10, "the comparison found fewer than 10 changed blocks");
    return ms;
  };
  const [executeMs, compareMs] = await measureInterleaved([sampleExecute, sampleCompare], SPACED);
  report.addRatio(
    `1 GB, ${mode === "WAL" ? "WAL checkpointed" : mode}`,
    executeMs,
    ["one full comparison", compareMs],
    1,
  );
}

/** The external writer stays connected, as a running application does. */
async function measureUncheckpointed(report, writers) {
  const samplers = writers.map((writer) => {
    const externalWriter = new Baseline(writer.server.path);
    return async () => {
      await externalWriter.runSql(writer.updates.getNextSql());
      assert.ok(getWalSize(writer.server.path) > 0, "the WAL is empty");
      return writer.execute();
    };
  });
  for (const schedule of [{ name: "tight loop", roundCount: 3, burstSize: 4 }, SPACED]) {
    const [smallMs, largeMs] = await measureInterleaved(samplers, schedule);
    report.addRatio(`1 GB, WAL not checkpointed, ${schedule.name}`, largeMs, ["10 MB", smallMs], 2);
  }
}

/** @param {import("../main.js").Bench} bench */
export async function runGroup({ report, runCase }) {
  for (const mode of MODES) {
    await runCase(mode, async () => {
      const writers = [await startWriter(SMALL, mode), await startWriter(LARGE, mode)];
      for (const writer of writers) await writer.execute();
      await measureAfterCheckpoint(report, writers[1], mode);
      if (mode === "WAL") await measureUncheckpointed(report, writers);
      for (const writer of writers) await writer.verifyUpdates();
    });
  }
}

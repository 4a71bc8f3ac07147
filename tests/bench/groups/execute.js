import { setTimeout as sleep } from "node:timers/promises";

import { Baseline } from "../baseline.js";
import { copyDatabase, getDirectorySize, LARGE, MODES, SMALL } from "../data.js";
import { findBestPeer, IDLE_MS, measureInterleaved, SPACED, TIGHT_LOOP } from "../measure.js";
import { Peer } from "../peers.js";
import { startWriter, UpdateGenerator } from "../updates.js";

export const title = "Execute of ten rows with its snapshot, after the first";
export const needsPeers = true;

const MAX_PEER_RATIO = { rollback: 2, WAL: 4 };
const GROWTH_WRITE_COUNT = 100;

async function startPeer(kind, mode) {
  const peer = await new Peer(kind, await copyDatabase(SMALL, mode)).initialize();
  const updates = new UpdateGenerator(SMALL);
  return {
    execute: async () => (await peer.runWrite(updates.getNextSql())).ms,
    verifyUpdates: () => updates.verifyUpdates(peer.path),
  };
}

async function measureIdleStoreSize(server) {
  await sleep(3 * IDLE_MS);
  return getDirectorySize(server.dataDirectory);
}

async function reportStoreGrowth(report, writer, mode) {
  const baseline = new Baseline(await copyDatabase(SMALL, mode));
  const { pagesWritten } = await baseline.runSql(new UpdateGenerator(SMALL).getNextSql());
  const initialBytes = await measureIdleStoreSize(writer.server);
  await measureInterleaved([writer.execute], { roundCount: GROWTH_WRITE_COUNT });
  const bytesPerWrite =
    ((await measureIdleStoreSize(writer.server)) - initialBytes) / GROWTH_WRITE_COUNT;
  const sizeLimit = [`${pagesWritten} pages + 16 KB`, pagesWritten * 4.096 + 16];
  report.addRatio(
    `Store growth per write when idle, 1 GB, ${mode}`,
    bytesPerWrite / 1000,
    sizeLimit,
    1,
    " KB",
  );
}

/** @param {import("../main.js").Bench} bench */
export async function runGroup({ report, peers, runCase }) {
  for (const mode of MODES) {
    await runCase(mode, async () => {
      const writers = [await startWriter(SMALL, mode), await startWriter(LARGE, mode)];
      for (const kind of peers) writers.push(await startPeer(kind, mode));
      const samplers = writers.map((writer) => writer.execute);
      await measureInterleaved(samplers, { roundCount: 1 });
      for (const schedule of [TIGHT_LOOP, SPACED]) {
        const [smallMs, largeMs, ...peerTimes] = await measureInterleaved(samplers, schedule);
        report.addRatio(`1 GB, ${mode}, ${schedule.name}`, largeMs, ["10 MB", smallMs], 2);
        report.addRatio(
          `10 MB, ${mode}, ${schedule.name}`,
          smallMs,
          findBestPeer(peers, peerTimes),
          MAX_PEER_RATIO[mode],
        );
      }
      await reportStoreGrowth(report, writers[1], mode);
      for (const writer of writers) await writer.verifyUpdates();
    });
  }
}

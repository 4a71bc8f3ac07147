import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { performance } from "node:perf_hooks";

import { Baseline, runBaselineCommand } from "../baseline.js";
import { chinook } from "../chinook.js";
import { copyDatabase, MEDIUM } from "../data.js";
import { Localdb } from "../localdb.js";
import { findBestPeer, measureInterleaved, SPACED, TIGHT_LOOP } from "../measure.js";
import { Peer } from "../peers.js";

export const title = `Reads, on ${chinook.name}`;
export const needsPeers = true;

const QUERIES = [
  { name: "One row", sql: "SELECT * FROM Track WHERE TrackId = 200", minSpeedup: 1.5 },
  { name: "200 rows", sql: "SELECT * FROM Track ORDER BY TrackId LIMIT 200", minSpeedup: 4 },
];
const RESPONSE_SELECTORS = {
  "text content": ({ text }) => text,
  "full result": ({ result }) => JSON.stringify(result),
};
const ENGINE_QUERIES = {
  scan: "SELECT count(*) FROM items WHERE label LIKE '%77%'",
  sort: "SELECT count(*) FROM (SELECT 1 FROM items WHERE id <= 300000 GROUP BY substr(label, 11))",
};

/** Both queries end at track 200, so a complete response contains that track's `Bytes` value. */
async function createCheckedQueryRunner(path) {
  const { value } = await runBaselineCommand(
    path,
    "sql",
    "SELECT Bytes FROM Track WHERE TrackId = 200",
  );
  return async (server, sql) => {
    const response = await server.runQuery(sql);
    assert.ok(response.text.includes(String(value)), `${server.name} omitted the last row`);
    return response;
  };
}

/**
 * @returns {Promise<(() => Localdb | Peer)[]>} localdb's is first. Each uses its own database copy.
 */
async function createLaunchers(peers) {
  const paths = await Promise.all([0, ...peers].map(chinook.copy));
  return [
    () => new Localdb(paths[0]),
    ...peers.map((kind, index) => () => new Peer(kind, paths[index + 1])),
  ];
}

/** Returns the milliseconds to spawn a minimal C program and read one row from it. */
async function measureBaselineStartup(path) {
  const baseline = new Baseline(path);
  await baseline.runSql(QUERIES[0].sql);
  const ms = performance.now() - baseline.startedAt;
  await baseline.close();
  return ms;
}

async function measureStartup({ report, peers }) {
  const path = await chinook.copy();
  const runCheckedQuery = await createCheckedQueryRunner(path);
  const startupSamplers = (await createLaunchers(peers)).map((launch) => async () => {
    const server = await launch().initialize();
    const { receivedAt } = await runCheckedQuery(server, QUERIES[0].sql);
    await server.close();
    return receivedAt - server.startedAt;
  });
  const [baselineMs, localdbMs, ...peerTimes] = await measureInterleaved(
    [() => measureBaselineStartup(path), ...startupSamplers],
    { roundCount: 5 },
  );
  report.addSpeedup("Start to first response", localdbMs, findBestPeer(peers, peerTimes), 10);
  report.addRatio("Start to first response", localdbMs, ["a bare C program", baselineMs]);
}

async function measureQueries({ report, peers }) {
  const runCheckedQuery = await createCheckedQueryRunner(await chinook.copy());
  const servers = await Promise.all(
    (await createLaunchers(peers)).map((launch) => launch().initialize()),
  );
  for (const { name, sql, minSpeedup } of QUERIES) {
    const samplers = servers.map((server) => async () => (await runCheckedQuery(server, sql)).ms);
    for (const schedule of [{ ...TIGHT_LOOP, roundCount: 20, burstSize: 25 }, SPACED]) {
      const [localdbMs, ...peerTimes] = await measureInterleaved(samplers, schedule);
      report.addSpeedup(
        `${name}, ${schedule.name}`,
        localdbMs,
        findBestPeer(peers, peerTimes),
        minSpeedup,
      );
    }
  }
  const responses = await Promise.all(
    servers.map((server) => runCheckedQuery(server, QUERIES[1].sql)),
  );
  for (const [name, selectContent] of Object.entries(RESPONSE_SELECTORS)) {
    const [size, ...sizes] = responses.map(
      (response) => Buffer.byteLength(selectContent(response)) / 1000,
    );
    report.addRatio(`200 rows, ${name}`, size, findBestPeer(peers, sizes), 0.4, " KB");
  }
  const [peak, ...peaks] = servers.map((server) => server.getPeakMegabytes());
  report.addRatio("Peak memory, frontend and worker", peak, findBestPeer(peers, peaks), 0.1, " MB");
}

async function measureEngine({ report }) {
  const server = await Localdb.start(await copyDatabase(MEDIUM));
  const baseline = new Baseline(server.path);
  for (const [name, sql] of Object.entries(ENGINE_QUERIES)) {
    const { value } = await baseline.runSql(sql);
    const sampleQuery = async () => {
      const { rows, ms } = await server.callToolJson("query", { sql });
      assert.deepEqual(rows, [[value]]);
      return ms;
    };
    const [localdbMs, inProcessMs] = await measureInterleaved(
      [sampleQuery, async () => (await baseline.runSql(sql)).ms],
      {
        roundCount: 11,
      },
    );
    report.addRatio(
      `Engine-bound query: ${name} of the 100 MB table`,
      localdbMs,
      ["in process", inProcessMs],
      1.05,
    );
  }
}

/** @param {import("../main.js").Bench} bench */
export async function runGroup(bench) {
  await bench.runCase("Start", () => measureStartup(bench));
  await bench.runCase("Queries", () => measureQueries(bench));
  await bench.runCase("Engine time", () => measureEngine(bench));
}

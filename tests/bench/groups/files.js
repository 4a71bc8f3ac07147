import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { dirname } from "node:path";
import { performance } from "node:perf_hooks";

import { buildRandomSql, createScratchPath, buildSeriesSql } from "../data.js";
import { Localdb } from "../localdb.js";
import { computeMedian } from "../measure.js";

export const title = "Import and export";

const ROW_COUNT = 1_280_000;
const ROUND_COUNT = 3;
const QUERY = `${buildSeriesSql(1, ROW_COUNT)} SELECT i AS id, 'Customer ' || ${buildRandomSql(1)} % 100000 AS name,
  date(1.6e9 + i * 60, 'unixepoch') AS day, ${buildRandomSql(2)} % 100000 / 100.0 AS price, i % 50 AS quantity,
  printf('%05d', ${buildRandomSql(3)} % 100000) AS zip, 'Leave at the door, ring twice ' || ${buildRandomSql(4)} AS note FROM series`;

/** @param {string[]} args @returns {number} Milliseconds. */
function measureShellCommand(...args) {
  const start = performance.now();
  execFileSync("sqlite3", args);
  return performance.now() - start;
}

/** The shell exports from localdb's table, so that both format numeric columns. */
async function measureRound(csvPath) {
  const path = createScratchPath();
  const shellImport = measureShellCommand(createScratchPath(), `.import --csv "${csvPath}" t`);
  const server = await Localdb.start(path, ["--files", dirname(path)]);
  const imported = await server.callAndAssertImpact(
    "import_file",
    { path: csvPath, table: "t", create: true },
    ROW_COUNT,
  );
  assert.ok(imported.operationId && imported.impact.schema[0].after.includes("REAL"));
  const megabytes = server.getPeakMegabytes();
  const exported = await server.callToolJson("export_file", {
    path: `${path}.csv`,
    sql: "SELECT * FROM t",
  });
  assert.equal(exported.rowCount, ROW_COUNT);
  await server.close();
  const shellExport = measureShellCommand(
    "-csv",
    "-header",
    path,
    `.once "${path}.shell.csv"`,
    "SELECT * FROM t",
  );
  return { shellImport, shellExport, megabytes, import: imported.ms, export: exported.ms };
}

/** @param {import("../main.js").Bench} bench */
export async function runGroup({ report, runCase }) {
  await runCase("CSV", async () => {
    const csvPath = `${createScratchPath()}.csv`;
    measureShellCommand("-csv", "-header", ":memory:", `.once "${csvPath}"`, QUERY);
    const size = `${Math.round(statSync(csvPath).size / 1e6)} MB`;
    const rounds = [];
    while (rounds.length < ROUND_COUNT) rounds.push(await measureRound(csvPath));
    const getMedian = (name) => computeMedian(rounds.map((round) => round[name]));
    report.addRatio(
      `import ${size} of CSV`,
      getMedian("import"),
      ["sqlite3 shell", getMedian("shellImport")],
      1,
    );
    report.addLimit("import: peak memory", getMedian("megabytes"), 64, " MB");
    report.addRatio(
      `export ${size} of CSV`,
      getMedian("export"),
      ["sqlite3 shell", getMedian("shellExport")],
      1,
    );
  });
}

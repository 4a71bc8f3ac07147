import assert from "node:assert/strict";

import { copyDatabase, LARGE, MODES, buildSeriesSql } from "../data.js";
import { reportGrowth } from "../large_write.js";
import { Localdb } from "../localdb.js";
import { measureInterleaved, SPACED } from "../measure.js";

export const title = "Schema tools, each call after an idle close";

const LIMIT_MS = 200;

/** Each table has an index, 20 rows, and a foreign key to the previous table. */
function createManyTablesSpec(tableCount) {
  const formatTableSql = (_, index) => `
    CREATE TABLE t${index}(id INTEGER PRIMARY KEY, parent INTEGER REFERENCES t${Math.max(index - 1, 0)},
      name TEXT NOT NULL, amount REAL CHECK (amount >= 0));
    CREATE INDEX t${index}_by_parent ON t${index}(parent);
    ${buildSeriesSql(1, 20)} INSERT INTO t${index} SELECT i, i, 'name ' || i, i / 4.0 FROM series;`;
  return {
    name: `${tableCount} tables`,
    sql: `BEGIN; ${Array.from({ length: tableCount }, formatTableSql).join("")} COMMIT`,
  };
}

const createTableCountCheck = (tableCount) => (response) =>
  response.tables.length > 0 && (response.total ?? response.tables.length) === tableCount;
const CALLS = [
  { tool: "list_tables", args: {}, createCheck: createTableCountCheck },
  { tool: "schema_snapshot", args: {}, createCheck: createTableCountCheck },
  {
    tool: "describe_table",
    args: { table: "t150" },
    createCheck: () => (response) => response.rowCount === 20,
  },
];

const createToolSampler = (server, tool, args, isValid) => async () => {
  const response = await server.callToolJson(tool, args);
  assert.ok(isValid(response), `${tool} returned an unexpected response`);
  return response.ms;
};

async function measureManyTables(report, { tool, args, createCheck }) {
  const tableCounts = [2000, 200];
  const servers = [];
  for (const tableCount of tableCounts)
    servers.push(await Localdb.start(await copyDatabase(createManyTablesSpec(tableCount))));
  const samplers = servers.map((server, index) =>
    createToolSampler(server, tool, args, createCheck(tableCounts[index])),
  );
  const times = await measureInterleaved(samplers, { ...SPACED, roundCount: 5 });
  const [fullCost, tenthCost] = servers.map((server, index) => ({
    ms: times[index],
    megabytes: server.getPeakMegabytes(),
  }));
  report.addLimit(`\`${tool}\`, 2,000 tables`, fullCost.ms, LIMIT_MS, " ms");
  reportGrowth(report, `\`${tool}\``, fullCost, tenthCost);
}

async function measureLargeDatabase(report, mode) {
  const server = await Localdb.start(await copyDatabase(LARGE, mode));
  const isEstimateAccurate = ({ tables }) =>
    Math.abs(tables[0].rowCount / LARGE.rowCount - 1) < 0.25;
  const [ms] = await measureInterleaved(
    [createToolSampler(server, "list_tables", {}, isEstimateAccurate)],
    SPACED,
  );
  report.addLimit(`\`list_tables\`, 1 GB, ${mode}`, ms, LIMIT_MS, " ms");
}

/** @param {import("../main.js").Bench} bench */
export async function runGroup({ report, runCase }) {
  for (const mode of MODES)
    await runCase(`1 GB, ${mode}`, () => measureLargeDatabase(report, mode));
  for (const call of CALLS) await runCase(call.tool, () => measureManyTables(report, call));
}

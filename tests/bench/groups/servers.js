import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { performance } from "node:perf_hooks";
import process from "node:process";

import { Client } from "../client.js";
import { createCommandSampler } from "../command.js";
import { createScratchPath } from "../data.js";
import { measureInterleaved, TIGHT_LOOP } from "../measure.js";
import { settings } from "../settings.js";

export const title = "Database servers, on loopback";

const ROW_COUNT = 10_000_000;
const PAGE_QUERY = "SELECT * FROM items WHERE id <= 200 ORDER BY id";
const LARGE_QUERY = "SELECT * FROM items WHERE id <= 500000";
const COLUMNS = "id INTEGER PRIMARY KEY, name VARCHAR(40), price DECIMAL(10, 2), added DATE";

const ENGINES = [
  {
    type: "mysql",
    name: "MariaDB",
    setupSql: `CREATE TABLE items (${COLUMNS}) ENGINE=MyISAM;
      INSERT INTO items SELECT seq, CONCAT('item ', seq), seq % 1000 / 4, '2024-01-01' FROM seq_1_to_${ROW_COUNT};
      CREATE USER bench@'127.0.0.1' IDENTIFIED BY 'bench'; GRANT SELECT ON shop.* TO bench@'127.0.0.1';`,
    getClientCommand: (port) => [
      "mariadb",
      "--no-defaults",
      "-h127.0.0.1",
      `-P${port}`,
      "-ubench",
      "-pbench",
      "-NBn",
      "shop",
    ],
    sqlFlag: "-e",
  },
  {
    type: "postgresql",
    name: "PostgreSQL",
    setupSql: `CREATE UNLOGGED TABLE items (${COLUMNS});
      INSERT INTO items SELECT n, 'item ' || n, n % 1000 / 4.0, '2024-01-01' FROM generate_series(1, ${ROW_COUNT}) n;
      VACUUM ANALYZE items; CREATE ROLE bench LOGIN PASSWORD 'bench'; GRANT SELECT ON items TO bench;`,
    getClientCommand: (port) => [
      "psql",
      "-XAtq",
      `--dbname=postgresql://bench:bench@127.0.0.1:${port}/shop`,
    ],
    sqlFlag: "-c",
  },
];

/**
 * Starts the engine's native client, which stays connected like localdb's worker.
 * @param {string[]} command @returns {{fetchPage: () => Promise<number>, close: () => void}}
 */
function startPersistentClient([program, ...args]) {
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  const fetchPage = () =>
    new Promise((resolvePage, rejectPage) => {
      const start = performance.now();
      let output = "";
      child
        .removeAllListeners("close")
        .on("close", () => rejectPage(new Error(`${program} exited`)));
      child.stdout.removeAllListeners("data").on("data", (chunk) => {
        output += chunk;
        if (output.includes("item 200") && output.endsWith("\n"))
          resolvePage(performance.now() - start);
      });
      child.stdin.write(`${PAGE_QUERY};\n`);
    });
  return { fetchPage, close: () => child.stdin.end() };
}

/**
 * @param {import("../report.js").Report} report
 * @param {(typeof ENGINES)[number]} engine
 * @param {string} port
 */
async function measureEngine(report, { type, name, getClientCommand, sqlFlag }, port) {
  const [configPath, dataDirectory] = [createScratchPath(), createScratchPath()];
  const connectionString = `${type}://bench:bench@127.0.0.1:${port}/shop`;
  writeFileSync(
    configPath,
    JSON.stringify({
      databases: { remote: { environments: { bench: { type, connectionString } } } },
    }),
  );
  const server = await new Client([settings.localdbPath, "mcp", "--config", configPath], {
    LOCALDB_DATA_DIR: dataDirectory,
  }).initialize();
  const [program] = getClientCommand(port);
  const createToolSampler = (tool, args, expectedText) => async () => {
    const { text, ms } = await server.callTool(tool, args);
    assert.ok(text.includes(expectedText), `${tool} response lacks '${expectedText}'`);
    return ms;
  };

  const nativeClient = startPersistentClient(getClientCommand(port));
  const [mcpMs, persistentClientMs] = await measureInterleaved(
    [createToolSampler("query", { sql: PAGE_QUERY }, "item 200"), nativeClient.fetchPage],
    {
      ...TIGHT_LOOP,
      roundCount: 24,
    },
  ).finally(nativeClient.close);
  report.addRatio(
    `${name}: 200 rows over MCP`,
    mcpMs,
    [`${program}, persistent connection`, persistentClientMs],
    1.1,
  );

  const initialMegabytes = server.getPeakMegabytes();
  const [limitedQueryMs] = await measureInterleaved(
    [createToolSampler("query", { sql: "SELECT * FROM items" }, '"truncated":true')],
    TIGHT_LOOP,
  );
  report.addLimit(`${name}: row-limited query on ten million rows`, limitedQueryMs, 100, " ms");
  report.addLimit(
    `${name}: peak memory increase of that query`,
    server.getPeakMegabytes() - initialMegabytes,
    1,
    " MB",
  );
  const [schemaMs] = await measureInterleaved(
    [createToolSampler("schema_snapshot", {}, '"estimated":true')],
    TIGHT_LOOP,
  );
  report.addLimit(`${name}: schema_snapshot`, schemaMs, 100, " ms");

  for (const [rowCountLabel, sql, lastId, schedule, limit] of [
    ["200", PAGE_QUERY, 200, TIGHT_LOOP, 1.1],
    ["500,000", LARGE_QUERY, 500000, { roundCount: 3 }],
  ]) {
    const hasLastRow = (output) => output.includes(`item ${lastId}`);
    const sampleQuery = createCommandSampler(
      [settings.localdbPath, "query", "remote", sql, "--csv", "--config", configPath],
      hasLastRow,
      dataDirectory,
    );
    const [localdbMs, clientMs] = await measureInterleaved(
      [sampleQuery, createCommandSampler([...getClientCommand(port), sqlFlag, sql], hasLastRow)],
      schedule,
    );
    report.addRatio(
      `${name}: ${rowCountLabel} rows at the command line`,
      localdbMs,
      [program, clientMs],
      limit,
    );
  }
}

/** @param {import("../main.js").Bench} bench */
export async function runGroup({ report, runCase }) {
  for (const engine of ENGINES) {
    await runCase(engine.name, async () => {
      const directory = mkdtempSync(join(tmpdir(), "localdb-bench-"));
      const controlServer = (action, input) =>
        execFileSync(resolve("tests/servers/control"), [engine.type, action], {
          input,
          stdio: ["pipe", "ignore", "inherit"],
          env: { ...process.env, SERVERS: directory },
        });
      chmodSync(directory, 0o755);
      controlServer("create");
      try {
        controlServer("sql", engine.setupSql);
        await measureEngine(
          report,
          engine,
          readFileSync(join(directory, engine.type, "port"), "utf8").trim(),
        );
      } finally {
        controlServer("stop");
        rmSync(directory, { recursive: true });
      }
    });
  }
}

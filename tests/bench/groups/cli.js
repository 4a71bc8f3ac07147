import { createCommandSampler } from "../command.js";
import { copyDatabase, MEDIUM, SMALL } from "../data.js";
import { measureInterleaved, TIGHT_LOOP } from "../measure.js";
import { settings } from "../settings.js";

export const title = "The command line, from start to exit";

const SHELL_NAME = "sqlite3 shell";
const UPDATE = "UPDATE items SET n = n + 1 WHERE id = 7";

/**
 * @param {string} tool
 * @param {string} path
 * @param {string[]} args
 * @param {(output: string) => boolean} isValid
 */
const createCliSampler = (tool, path, args, isValid) =>
  createCommandSampler([settings.localdbPath, tool, path, ...args], isValid, `${path}.store`);

/** @param {string} substring @returns {(output: string) => boolean} */
const createSubstringCheck = (substring) => (output) => output.includes(substring);

/** @param {import("../main.js").Bench} bench */
export async function runGroup({ report, runCase }) {
  await runCase("One row", async () => {
    const [localdbPath, shellPath] = [await copyDatabase(SMALL), await copyDatabase(SMALL)];
    const select = "SELECT * FROM items WHERE id = 7";
    const cases = [
      ["query", select, "item ", select, "item "],
      ["preview", UPDATE, "1 row changed", `BEGIN; ${UPDATE}; SELECT changes(); ROLLBACK`, "1"],
      ["execute", UPDATE, "snapshot id", `${UPDATE}; SELECT changes()`, "1"],
    ];
    for (const [tool, sql, expectedText, shellSql, expectedShellText] of cases) {
      const samplers = [
        createCliSampler(tool, localdbPath, [sql], createSubstringCheck(expectedText)),
        createCommandSampler(
          ["sqlite3", shellPath, shellSql],
          createSubstringCheck(expectedShellText),
        ),
      ];
      const [localdbMs, shellMs] = await measureInterleaved(samplers, TIGHT_LOOP);
      report.addRatio(`${tool}, one row of ${SMALL.name}`, localdbMs, [SHELL_NAME, shellMs]);
    }
  });
  await runCase("Every row", async () => {
    const path = await copyDatabase(MEDIUM);
    const sql = "SELECT * FROM items";
    const hasLastRow = (output) => output.slice(-400).includes(`${MEDIUM.rowCount},`);
    for (const format of ["csv", "json"]) {
      const sampleLocaldb = createCliSampler("query", path, [sql, `--${format}`], hasLastRow);
      const [localdbMs, shellMs] = await measureInterleaved(
        [sampleLocaldb, createCommandSampler(["sqlite3", `-${format}`, path, sql], hasLastRow)],
        { roundCount: 3 },
      );
      report.addRatio(
        `query --${format}, ${MEDIUM.rowCount.toLocaleString("en-US")} rows`,
        localdbMs,
        [SHELL_NAME, shellMs],
        1,
      );
    }
  });
}

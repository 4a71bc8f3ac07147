// Describes the machine, and updates the generated section of docs/performance.md.
import { readFileSync, writeFileSync } from "node:fs";
import os from "node:os";
import process from "node:process";

import { copyDatabase, SMALL } from "./data.js";
import { Localdb } from "./localdb.js";

const RESULTS_SECTION_PATTERN = /(<!-- figures -->\n)[^]*(<!-- end of figures -->)/;

/** @returns {Promise<string>} */
export async function describeMachine() {
  const server = await Localdb.start(await copyDatabase(SMALL));
  const { rows } = await server.callToolJson("query", { sql: "SELECT sqlite_version()" });
  await server.close();
  const hardware = `${os.cpus().length} cores of ${os.cpus()[0].model}, ${Math.round(os.totalmem() / 2 ** 30)} GiB`;
  const software = `${os.type()} ${os.release().split("-")[0]}, SQLite ${rows[0][0]}, Node ${process.versions.node}`;
  return `Measured on ${hardware}; ${software}. Load average at the start: ${os.loadavg()[0].toFixed(1)}.`;
}

/** @param {string} path @param {string} results */
export function writePage(path, results) {
  const page = readFileSync(path, "utf8");
  if (!RESULTS_SECTION_PATTERN.test(page))
    throw new Error(`${path} lacks the <!-- figures --> and <!-- end of figures --> markers`);
  writeFileSync(
    path,
    page.replace(RESULTS_SECTION_PATTERN, (_, start, end) => `${start}${results}\n${end}`),
  );
}

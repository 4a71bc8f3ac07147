import assert from "node:assert/strict";
import { Buffer } from "node:buffer";

import { chinook } from "../chinook.js";
import { Localdb } from "../localdb.js";

export const title = "Context size";

const TOOL_LIST_CASES = [
  { name: "`tools/list`", flags: ["--files", "."], limit: 10 },
  { name: "`tools/list` when read-only", flags: ["--read-only"], limit: 4.5 },
];

/** @param {import("../main.js").Bench} bench */
export async function runGroup({ report, runCase }) {
  await runCase("Sizes", async () => {
    const path = await chinook.copy();
    for (const { name, flags, limit } of TOOL_LIST_CASES) {
      const { result } = await (await Localdb.start(path, flags)).request("tools/list");
      const kilobytes = Buffer.byteLength(JSON.stringify(result)) / 1000;
      report.addLimit(`${name}, ${result.tools.length} tools`, kilobytes, limit, " KB");
    }
    const { text } = await (await Localdb.start(path)).callTool("schema_snapshot");
    assert.ok(!JSON.parse(text).truncated, "the schema_snapshot response is truncated");
    report.addLimit(
      "Chinook's `schema_snapshot`",
      chinook.isReal ? Buffer.byteLength(text) / 1000 : NaN,
      5,
      " KB",
    );
  });
}

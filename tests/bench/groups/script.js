import { SMALL } from "../data.js";
import { WRITE_TOOLS, measureLargeWrite, reportGrowth } from "../large_write.js";

export const title = "A 16 MB script of 100,000 statements";

const STATEMENT_BYTES = 160;

/** @returns {import("../large_write.js").Workload} */
function createWorkload(rowCount) {
  const formatInsert = (_, index) =>
    `${`INSERT INTO items VALUES (${SMALL.rowCount + 1 + index}, 0, 'row ${index}', '`.padEnd(STATEMENT_BYTES - 4, "x")}');\n`;
  return {
    spec: SMALL,
    sql: Array.from({ length: rowCount }, formatInsert).join(""),
    rowCount: rowCount,
  };
}

/** @param {import("../main.js").Bench} bench */
export async function runGroup({ report, runCase }) {
  await runCase("Script", async () => {
    const fullCost = await measureLargeWrite(createWorkload(1e5), "rollback", 3);
    const tenthCost = await measureLargeWrite(createWorkload(1e4), "rollback", 3);
    for (const tool of WRITE_TOOLS) {
      report.addRatio(tool, fullCost[tool].ms, ["bare script", fullCost.baselineMs]);
      reportGrowth(report, tool, fullCost[tool], tenthCost[tool]);
    }
  });
}

import { createItemsSpec, MODES, buildSeriesSql } from "../data.js";
import { WRITE_TOOLS, measureLargeWrite, reportGrowth } from "../large_write.js";

export const title = "A million rows";

/** Constant, because computing values would add to both times and lower the ratio. */
const BODY = "x".repeat(80);
const ROUND_COUNTS = { rollback: 3, WAL: 1 };

/** The update and delete match 80% of the rows, so the table has 1.25 times `rowCount` rows. */
const STATEMENTS = {
  update: () => "UPDATE items SET n = n + 1 WHERE id % 5 <> 0",
  delete: () => "DELETE FROM items WHERE id % 5 <> 0",
  insert: (rowCount) =>
    `${buildSeriesSql(2 * rowCount + 1, 3 * rowCount)} INSERT INTO items SELECT i, 0, i, '${BODY}' FROM series`,
};

/** @returns {import("../large_write.js").Workload} */
const createWorkload = (buildSql, rowCount) => ({
  spec: createItemsSpec(`bulk ${rowCount}`, rowCount * 1.25),
  sql: buildSql(rowCount),
  rowCount: rowCount,
});

/** @param {import("../main.js").Bench} bench */
export async function runGroup({ report, runCase }) {
  for (const mode of MODES) {
    for (const [kind, buildSql] of Object.entries(STATEMENTS)) {
      await runCase(`${kind}, ${mode}`, async () => {
        const fullCost = await measureLargeWrite(
          createWorkload(buildSql, 1e6),
          mode,
          ROUND_COUNTS[mode],
        );
        const tenthCost =
          mode === "rollback" && (await measureLargeWrite(createWorkload(buildSql, 1e5), mode, 3));
        for (const tool of WRITE_TOOLS) {
          const name = `${tool} ${kind}, ${mode}`;
          report.addRatio(name, fullCost[tool].ms, ["bare statement", fullCost.baselineMs], 4);
          report.addLimit(`${name}: peak memory`, fullCost[tool].megabytes, 128, " MB");
          if (tenthCost) reportGrowth(report, name, fullCost[tool], tenthCost[tool]);
        }
      });
    }
  }
}

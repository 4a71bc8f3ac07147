import { createItemsSpec, MODES, buildRandomSql } from "../data.js";
import { measureInterleaved, SPACED } from "../measure.js";
import { startWriter } from "../updates.js";

export const title = "Ten rows with other page sizes and table layouts, at 100 MB";

const EXTRA_COLUMN_INDEXES = Array.from({ length: 200 }, (_, index) => index);
const TEXT_KEY = {
  key: "printf('key-%012d', i)",
  formatKey: (id) => `'key-${String(id).padStart(12, "0")}'`,
};

/** `rowCount` is chosen for a file of about 10 MB. */
const LAYOUTS = {
  "1 KB pages": { rowCount: 1e5, pragma: "PRAGMA page_size=1024" },
  "64 KB pages": { rowCount: 1e5, pragma: "PRAGMA page_size=65536" },
  "auto-vacuum": { rowCount: 1e5, pragma: "PRAGMA auto_vacuum=FULL" },
  "204 columns": {
    rowCount: 2500,
    extraColumns: EXTRA_COLUMN_INDEXES.map((index) => `, c${index} TEXT`).join(""),
    extraValues: EXTRA_COLUMN_INDEXES.map(
      (index) => `, printf('%016d', ${buildRandomSql(index)})`,
    ).join(""),
  },
  "250 KB BLOBs": {
    rowCount: 40,
    extraColumns: ", picture BLOB",
    extraValues: `, CAST(replace(hex(zeroblob(25000)), '00', printf('%010d', ${buildRandomSql(4)})) AS BLOB)`,
  },
  "WITHOUT ROWID": { rowCount: 1e5, suffix: "WITHOUT ROWID" },
  "text key": { rowCount: 7e4, id: "TEXT PRIMARY KEY", ...TEXT_KEY },
  "no key": { rowCount: 9e4, id: "INTEGER", suffix: "; CREATE INDEX items_by_id ON items(id)" },
};

const TIGHT_LOOP = { roundCount: 3, burstSize: 4 };
const CALLS = [
  ["preview", "preview", TIGHT_LOOP],
  ["execute", "execute", TIGHT_LOOP],
  ["undo", "undo", TIGHT_LOOP],
  ["spaced execute", "execute", { ...SPACED, roundCount: 3 }],
];

/**
 * Every `scale` updates the same number of distinct rows, so rows are updated again equally often.
 */
function startScaledWriter(name, layout, scale, mode) {
  const { rowCount, formatKey = String } = layout;
  const spec = createItemsSpec(`${name} x${scale}`, rowCount * scale, layout);
  return startWriter({ ...spec, rowCount, formatKey: (id) => formatKey(id * scale) }, mode);
}

/** @param {import("../main.js").Bench} bench */
export async function runGroup({ report, runCase }) {
  for (const [name, layout] of Object.entries(LAYOUTS)) {
    for (const mode of MODES) {
      await runCase(`${name}, ${mode}`, async () => {
        const writers = [
          await startScaledWriter(name, layout, 1, mode),
          await startScaledWriter(name, layout, 10, mode),
        ];
        for (const writer of writers) await writer.execute();
        for (const [label, method, schedule] of CALLS) {
          const samplers = writers.map((writer) => writer[method]);
          const [smallMs, largeMs] = await measureInterleaved(samplers, schedule);
          report.addRatio(`${name}, ${mode}: ${label}`, largeMs, ["10 MB", smallMs], 2);
        }
        for (const writer of writers) await writer.verifyUpdates();
      });
    }
  }
}

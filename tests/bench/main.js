// Entry point of `make bench`. Exits with 1 if a call fails or returns a wrong result. A missed
// target does not affect the exit status.
import { performance } from "node:perf_hooks";
import process from "node:process";

import { JsonLineProcess } from "./child.js";
import { clearScratch, copyDatabase, SMALL } from "./data.js";
import { GROUPS } from "./groups.js";
import { describeMachine, writePage } from "./page.js";
import { findPeers } from "./peers.js";
import { Report } from "./report.js";
import { settings } from "./settings.js";
import { formatSummary } from "./summary.js";

/**
 * The argument of each group's runGroup().
 * @typedef {object} Bench
 * @property {Report} report
 * @property {import("./peers.js").PeerKind[]} peers
 * @property {(name: string, measure: () => Promise<void>) => Promise<void>} runCase
 *   Runs `measure`, reports an exception as a failed row, then closes all child processes and
 *   deletes the scratch files.
 */

/** @param {string} message */
function exitWithUsageError(message) {
  process.stderr.write(`${message}\n`);
  process.exit(2);
}

const groupNames = Object.keys(GROUPS);
const selectedGroups = settings.selectedGroups ?? groupNames;
const unknownGroup = selectedGroups.find((name) => !groupNames.includes(name));
if (unknownGroup !== undefined)
  exitWithUsageError(
    `ONLY contains the unknown group '${unknownGroup}'. Valid groups: ${groupNames.join(",")}`,
  );
if (settings.recordPath && settings.selectedGroups)
  exitWithUsageError(
    "RECORD cannot be combined with ONLY, because it replaces every recorded result.",
  );

process.on("exit", clearScratch);
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const report = new Report();
const needsPeers = selectedGroups.some((name) => GROUPS[name].needsPeers);
const { present, missing } = needsPeers
  ? await findPeers(await copyDatabase(SMALL))
  : { present: [], missing: [] };

/** @type {Bench["runCase"]} */
async function runCase(name, measure) {
  await measure().catch((error) => report.addFailure(name, error));
  await JsonLineProcess.closeAll();
  clearScratch();
}

const environment = [await describeMachine()];
if (present.length) environment.push(`Peers: ${present.map((peer) => peer.name).join(", ")}.`);
if (missing.length) environment.push(`**Missing peers:** ${missing.join(", ")}.`);
report.print(environment.join("\n"));
for (const name of selectedGroups) {
  report.startGroup(name, GROUPS[name].title);
  await GROUPS[name].runGroup({ report, peers: present, runCase });
}
const counts = Object.entries(report.counts).map(([result, count]) => `${count} ${result}`);
const totals = `All targets: ${counts.join(", ")}.`;
report.print(`\n${totals} The run took ${Math.round(performance.now() / 1000)} s.`);

if (report.counts.failed) process.exitCode = 1;
if (settings.recordPath)
  writePage(
    settings.recordPath,
    [environment.join("\n"), formatSummary(report.rows), totals].join("\n\n"),
  );

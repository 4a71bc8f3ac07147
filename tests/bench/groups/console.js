import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once as waitForEvent } from "node:events";
import { performance } from "node:perf_hooks";
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { launchBrowser, withServer } from "../../console/harness.js";
import { copyDatabase, MEDIUM, SMALL } from "../data.js";
import { Localdb } from "../localdb.js";
import { measureInterleaved } from "../measure.js";
import { settings } from "../settings.js";

export const title = "The console, in Chromium";

const OPERATION_COUNT = 10_000;
const ROUND_COUNT = 7;
const INFINITE_QUERY =
  "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";

/** @param {number} count */
const formatCount = (count) => count.toLocaleString("en-US");

/** @param {(round: number) => Promise<number>} measure */
async function measureMedian(measure) {
  let round = 0;
  const [medianMs] = await measureInterleaved([() => measure(round++)], {
    roundCount: ROUND_COUNT,
  });
  return medianMs;
}

/**
 * @template T
 * @param {any} browser
 * @param {string} url
 * @param {(page: any) => Promise<T>} callback
 */
async function withNewPage(browser, url, callback) {
  const page = await browser.newPage();
  try {
    await page.goto(url, { waitUntil: "commit" });
    return await callback(page);
  } finally {
    await page.close();
  }
}

/**
 * Starts a console on `agent`'s database, and passes a new page for it to `callback`.
 * @template T
 * @param {any} browser
 * @param {Localdb} agent
 * @param {(page: any) => Promise<T>} callback
 */
async function withConsolePage(browser, agent, callback) {
  const env = { PATH: process.env.PATH, LOCALDB_DATA_DIR: agent.dataDirectory };
  const server = spawn(settings.localdbPath, ["console", agent.path], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = waitForEvent(server, "exit");
  try {
    const lines = createInterface({ input: server.stdout });
    const { value: url } = await lines[Symbol.asyncIterator]().next();
    return await withNewPage(browser, url, callback);
  } finally {
    server.kill();
    await exited;
  }
}

/**
 * Clicks `clickSelector`, if given, and waits for the first frame in which an element that matches
 * `selector` contains `expectedText`. The time is measured in the page.
 * @param {any} page
 * @param {string} selector
 * @param {string} expectedText
 * @param {string} [clickSelector]
 * @returns {Promise<number>} Milliseconds since the click, or else since the navigation began.
 */
async function measureTimeToText(page, selector, expectedText, clickSelector) {
  const target = clickSelector && (await page.locator(clickSelector).first().elementHandle());
  return page.evaluate(
    async ([selector, expectedText, target]) => {
      const { document, performance, requestAnimationFrame } = globalThis;
      const start = target ? performance.now() : 0;
      target?.click();
      do {
        await new Promise(requestAnimationFrame);
        if (performance.now() - start > 60_000)
          throw new Error(`timed out after 60 s waiting for "${expectedText}" in ${selector}`);
      } while (
        ![...document.querySelectorAll(selector)].some((node) =>
          node.textContent.includes(expectedText),
        )
      );
      return performance.now() - start;
    },
    [selector, expectedText, target],
  );
}

/** @param {any} page */
async function measureFirstPaint(page) {
  await sleep(500); // Polling earlier would delay the paint.
  const entry = await page.waitForFunction(
    () => globalThis.performance.getEntriesByName("first-contentful-paint")[0]?.startTime,
  );
  return entry.jsonValue();
}

/** @param {Localdb} agent @param {string} message */
const updateOneRow = (agent, message) =>
  agent.callAndAssertImpact(
    "execute",
    { sql: "UPDATE items SET n = n + 1 WHERE id = 7", message },
    1,
  );

/** @param {any} page @param {Localdb} agent */
const measureUpdateLatency = (page, agent) =>
  measureMedian(async (round) => {
    await sleep(43 * round); // Varies the phase relative to the page's polling interval.
    await updateOneRow(agent, `round ${round}.`);
    const start = performance.now();
    await measureTimeToText(page, ".title", `round ${round}.`);
    return performance.now() - start;
  });

/** @param {any} page @param {string} sql @param {string} expectedText */
async function submitQuery(page, sql, expectedText) {
  await page.getByLabel("Request").fill(sql);
  return measureTimeToText(page, ".turn", expectedText, ".composer button");
}

/** @param {import("../main.js").Bench} bench @param {any} browser */
async function measureBasicUse({ report }, browser) {
  const agent = await Localdb.start(await copyDatabase(SMALL));
  await updateOneRow(agent, "first");
  await withServer(
    (request, response) => response.setHeader("Content-Type", "text/html").end("<p>Text"),
    async (url) => {
      const samplers = [
        () => withConsolePage(browser, agent, measureFirstPaint),
        () => withNewPage(browser, url, measureFirstPaint),
      ];
      const [consoleMs, minimalPageMs] = await measureInterleaved(samplers, {
        roundCount: ROUND_COUNT,
      });
      report.addLimit("First paint, nothing cached", consoleMs, 200, " ms");
      report.addRatio("First paint, nothing cached", consoleMs, ["a one-word page", minimalPageMs]);
    },
  );
  await withConsolePage(browser, agent, async (page) => {
    await measureTimeToText(page, ".title", "first");
    report.addLimit(
      "Latency to display an agent's write",
      await measureUpdateLatency(page, agent),
      1000,
      " ms",
    );
    await measureTimeToText(page, "h1", "Ask", "[data-view=ask]");
    const measureFastQuery = (baseValue) =>
      measureMedian((round) =>
        submitQuery(page, `SELECT ${baseValue} + ${round}`, String(baseValue + round)),
      );
    const idleMs = await measureFastQuery(7100);
    await submitQuery(page, INFINITE_QUERY, "Stop");
    const concurrentMs = await measureFastQuery(7200);
    assert.equal(
      await page.getByRole("button", { name: "Stop" }).count(),
      1,
      "the slow query ended before the measurement finished",
    );
    report.addRatio(
      "Query concurrent with a slow query",
      concurrentMs,
      ["no concurrent query", idleMs],
      2,
    );
  });
}

/** @param {import("../main.js").Bench} bench @param {any} browser */
async function measureLongHistory({ report }, browser) {
  const agent = await Localdb.start(await copyDatabase(SMALL, "WAL"));
  for (let i = 1; i <= OPERATION_COUNT; i++) await updateOneRow(agent, `step ${i}.`);
  const name = `${formatCount(OPERATION_COUNT)} operations`;
  const loadMs = await measureMedian(() =>
    withConsolePage(browser, agent, (page) =>
      measureTimeToText(page, ".title", `step ${OPERATION_COUNT}.`),
    ),
  );
  report.addLimit(`${name}: navigation to rendered timeline`, loadMs, 500, " ms");
  await withConsolePage(browser, agent, async (page) => {
    const loadOlderPage = (round) =>
      measureTimeToText(
        page,
        ".title",
        `step ${OPERATION_COUNT - 30 * (round + 1)}.`,
        "button:text-is('Older')",
      );
    report.addLimit(`${name}: the next page`, await measureMedian(loadOlderPage), 100, " ms");
    await measureTimeToText(page, ".title", `step ${OPERATION_COUNT}.`, "button:text-is('Newest')");
    report.addLimit(
      `${name}: latency to display an agent's write`,
      await measureUpdateLatency(page, agent),
      1000,
      " ms",
    );
  });
}

/** @param {import("../main.js").Bench} bench @param {any} browser */
async function measureLargeDiff({ report }, browser) {
  const agent = await Localdb.start(await copyDatabase(MEDIUM));
  const { rowCount } = MEDIUM;
  await agent.callAndAssertImpact(
    "execute",
    { sql: "UPDATE items SET n = n + 1", confirmDestructive: true },
    rowCount,
  );
  const name = `Diff of ${formatCount(rowCount)} rows`;
  await withConsolePage(browser, agent, async (page) => {
    const changePage = (label, rowNumber) =>
      measureTimeToText(page, ".gutter", `+ ${rowNumber}`, `button:text-is('${label}')`);
    report.addLimit(
      `${name}: the first page`,
      await measureTimeToText(page, ".gutter", "+ 25", "summary"),
      200,
      " ms",
    );
    report.addLimit(
      `${name}: the next page`,
      await measureMedian((round) => changePage("Next", 25 * (round + 2))),
      100,
      " ms",
    );
    report.addLimit(
      `${name}: a jump to the last page`,
      await changePage("Last", rowCount),
      1000,
      " ms",
    );
  });
}

/** @param {import("../main.js").Bench} bench */
export async function runGroup(bench) {
  for (const [name, measure] of [
    ["Basic use", measureBasicUse],
    ["A long history", measureLongHistory],
    ["A large diff", measureLargeDiff],
  ])
    await bench.runCase(name, async () => {
      const browser = await launchBrowser();
      await measure(bench, browser).finally(() => browser.close());
    });
}

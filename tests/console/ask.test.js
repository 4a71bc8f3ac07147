// The Ask view.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { withConsole, withServer } from "./harness.js";
import {
  browser,
  clickButton,
  COUNT_ORDERS_SQL,
  DELETE_SQL,
  downloadResult,
  openAskAndSubmit,
  openView,
  submitRequest,
  testPage,
  waitForText,
} from "./helpers.js";

/** Returns the turn's locator once the turn has been saved. */
async function askForOrdersPerStatus(page) {
  const turn = await openAskAndSubmit(page, "number of orders per status");
  await waitForText(page.locator(".tabs"), "number of orders per status");
  return turn;
}

testPage("completed turn shows all nine stages", async ({ page }) => {
  const turn = await askForOrdersPerStatus(page);
  assert.equal(await turn.locator(".stages .done, .stages .skipped").count(), 9);
});

testPage("result of labels and numbers has a bar chart", async ({ page }) => {
  const turn = await askForOrdersPerStatus(page);
  assert.equal(await turn.locator(".bar").count(), 4);
});

testPage("conversation can be continued after a reload", async ({ page }) => {
  await askForOrdersPerStatus(page);
  await page.reload();
  await waitForText(page.locator(".turn td"), "204");
  await clickButton(page, "count orders");
  await waitForText(page.locator(".turn td"), "400");
});

testPage("long value expands when its row is clicked", async ({ page }) => {
  const turn = await openAskAndSubmit(page, "VALUES ('short'), (hex(zeroblob(100)))");
  const rows = turn.locator("tbody tr");
  const getRowHeight = async (index) => (await rows.nth(index).boundingBox()).height;
  assert.equal(await getRowHeight(1), await getRowHeight(0));
  await rows.nth(1).click();
  assert.ok((await getRowHeight(1)) > 2 * (await getRowHeight(0)));
});

async function openSecondResultPage(page) {
  const turn = await openAskAndSubmit(
    page,
    "SELECT id, 7.0, 9007199254740993, NULL FROM orders ORDER BY id",
  );
  await clickButton(turn, "Next");
  await waitForText(turn, "Rows 101–200");
  return turn;
}

testPage("second result page shows exact values", async ({ page }) => {
  const turn = await openSecondResultPage(page);
  assert.deepEqual(await turn.locator("tbody tr:first-child td").allTextContents(), [
    "101",
    "7.0",
    "9007199254740993",
    "NULL",
  ]);
});

testPage("CSV export includes the rows of all pages", async ({ page }) => {
  const csv = await downloadResult(page, await openSecondResultPage(page), "CSV");
  assert.equal(csv.trim().split("\n").length, 401);
});

testPage("DROP runs only after approval", async ({ page, queryScalar }) => {
  const existsSql = "SELECT count(*) FROM sqlite_schema WHERE name = 'order_items'";
  await clickButton(page, "Drop a table");
  await clickButton(page, "Cancel");
  await waitForText(page, "CONFIRMATION_REQUIRED");
  await page.locator("textarea:focus").waitFor();
  assert.equal(await queryScalar(existsSql), 1);
  await clickButton(await submitRequest(page, "DROP TABLE order_items"), "Apply");
  await waitForText(page, "committed");
  assert.equal(await queryScalar(existsSql), 0);
});

testPage(
  "demo's infinite query times out",
  async ({ page }) => {
    await clickButton(page, "Run a runaway query");
    await waitForText(page.locator(".turn"), "QUERY_TIMEOUT");
  },
  { flags: ["--timeout", "1000"] },
);

testPage("navigating away declines a pending prompt", async ({ page, queryScalar }) => {
  await waitForText(await openAskAndSubmit(page, DELETE_SQL), "Stopped until you approve");
  const saved = page.waitForResponse((response) => response.request().method() === "PUT");
  await openView(page, "Schema");
  await saved;
  await page.goBack();
  await waitForText(page, "CONFIRMATION_REQUIRED");
  assert.equal(await queryScalar(COUNT_ORDERS_SQL), 400);
});

function sendDelta(response, content, finishReason = null) {
  const chunk = { choices: [{ delta: { content }, finish_reason: finishReason }] };
  response.write(`data: ${JSON.stringify(chunk)}\n\n`);
}

/**
 * Submits two requests to a mock model, which sends the start of each statement and leaves the
 * response open. Calls `callback` once both partial statements are displayed.
 */
function testWithPendingModel(name, callback) {
  const responses = [];
  function handleChatRequest(request, response) {
    responses.push(response.writeHead(200, { "Content-Type": "text/event-stream" }));
    sendDelta(response, `\`\`\`sql\nSELECT count(*) + ${responses.length}`);
  }
  async function submitRequests({ page }) {
    const turns = page.locator(".turn");
    await openAskAndSubmit(page, "one more than the orders");
    await waitForText(turns.nth(0).locator(".sql"), "SELECT count(*) + 1");
    await submitRequest(page, "two more than the orders");
    await waitForText(turns.nth(1).locator(".sql"), "SELECT count(*) + 2");
    await callback({ page, turns, responses });
  }
  const env = { LLM_PROVIDER: "openai", OPENAI_MODEL: "mock", OPENAI_API_KEY: "mock-key" };
  test(name, () =>
    withServer(handleChatRequest, (origin) =>
      withConsole(browser, submitRequests, { env: { ...env, OPENAI_BASE_URL: origin } }),
    ),
  );
}

testWithPendingModel("pending model does not block SQL", async ({ page, turns, responses }) => {
  await submitRequest(page, COUNT_ORDERS_SQL);
  await waitForText(turns.nth(2).locator("td"), "400");
  assert.equal(responses.length, 2);
});

testWithPendingModel("Stop closes only its own model request", async ({ turns, responses }) => {
  const closed = once(responses[1], "close", { signal: AbortSignal.timeout(10000) });
  await clickButton(turns.nth(1), "Stop");
  await waitForText(turns.nth(1), "STOPPED");
  await closed;
  sendDelta(responses[0], " FROM orders\n```", "stop");
  responses[0].end("data: [DONE]\n\n");
  await waitForText(turns.nth(0).locator("td"), "401");
});

// The Activity and Branches views.
import assert from "node:assert/strict";
import {
  buildSetPriceSql,
  clickButton,
  COUNT_ORDERS_SQL,
  DELETE_SQL,
  HUMAN_APPROVAL_FLAGS,
  openAskAndSubmit,
  openView,
  PRICE_SQL,
  testPage,
  waitForText,
} from "./helpers.js";

// Activity

/** Returns the locator of the operation's card. */
async function deleteOrderAsAgent({ page, callAsAgent }) {
  await callAsAgent("execute", { sql: DELETE_SQL, confirmDestructive: true });
  return page.locator("details", { hasText: DELETE_SQL }).last();
}

testPage("operation card loads its rows when opened", async (fixture) => {
  const card = await deleteOrderAsAgent(fixture);
  await waitForText(card, "test-agent");
  await waitForText(card.locator("summary"), /\d ms/);
  assert.equal(await card.locator("table").count(), 0);
  await card.locator(".title").click();
  await waitForText(card.locator("tr.removed"), "− 7");
});

testPage("Undo button reverts an agent's delete", async (fixture) => {
  const card = await deleteOrderAsAgent(fixture);
  assert.equal(await fixture.queryScalar(COUNT_ORDERS_SQL), 399);
  await clickButton(card, "Undo");
  await waitForText(card, "undone");
  assert.equal(await fixture.queryScalar(COUNT_ORDERS_SQL), 400);
});

testPage("operation can be undone with the keyboard only", async (fixture) => {
  const { page, queryScalar } = fixture;
  await deleteOrderAsAgent(fixture);
  await page.keyboard.press("2");
  await page.getByLabel("Request").waitFor();
  for (const key of ["Escape", "1"]) await page.keyboard.press(key);
  await waitForText(page, DELETE_SQL);
  for (const key of ["j", "Enter"]) await page.keyboard.press(key);
  await waitForText(page.locator("tr.removed"), "− 7");
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await waitForText(page, "Took back");
  assert.equal(await queryScalar(COUNT_ORDERS_SQL), 400);
  await waitForText(page.locator("summary:focus"), "undone");
});

testPage("restore that discards later writes requires approval", async (fixture) => {
  const { page, callAsAgent, queryScalar } = fixture;
  const card = await deleteOrderAsAgent(fixture);
  await callAsAgent("execute", {
    sql: "DELETE FROM orders WHERE id = 8",
    confirmDestructive: true,
  });
  await clickButton(card, "Restore");
  await page.getByRole("dialog").waitFor();
  assert.equal(await queryScalar(COUNT_ORDERS_SQL), 398);
  await clickButton(page.getByRole("dialog"), "Apply");
  await waitForText(page, "Restored snap_");
  assert.equal(await queryScalar(COUNT_ORDERS_SQL), 400);
});

testPage("restore with an outdated approval offers to discard later writes", async (fixture) => {
  const { page, callAsAgent } = fixture;
  const card = await deleteOrderAsAgent(fixture);
  await callAsAgent("execute", { sql: buildSetPriceSql(2.5) });
  await clickButton(card, "Restore");
  await page.getByRole("dialog").waitFor();
  await callAsAgent("execute", { sql: buildSetPriceSql(3.5) });
  await clickButton(page.getByRole("dialog"), "Apply");
  await waitForText(page, "whatever other programs write");
  await clickButton(page.getByRole("dialog"), "Apply");
  await waitForText(page, "Restored snap_");
});

testPage("undo, redo and restore titles name the original", async ({ page, callAsAgent }) => {
  const { operationId, snapshotId } = await callAsAgent("execute", {
    sql: buildSetPriceSql(1),
    message: "Sale",
  });
  const undo = await callAsAgent("undo", { operationId });
  await callAsAgent("undo", { operationId: undo.operationId });
  await callAsAgent("restore_snapshot", { snapshotId, confirmDestructive: true });
  await page.locator("details").nth(6).waitFor();
  assert.deepEqual((await page.locator(".title").allTextContents()).slice(0, 4), [
    "Restore to before: Sale",
    "Redo: Sale",
    "Undo: Sale",
    "Sale",
  ]);
});

testPage("history is paginated by 30 operations", async ({ page, callAsAgent }) => {
  for (let i = 1; i <= 31; i++)
    await callAsAgent("execute", { sql: buildSetPriceSql(i), message: `step ${i}.` });
  await waitForText(page, "step 31.");
  assert.equal(await page.locator("details").count(), 30);
  await clickButton(page, "Older");
  await waitForText(page, "step 1.");
  await clickButton(page, "Newer");
  await waitForText(page, "step 31.");
});

testPage("history filter hides operations on other tables", async ({ page, callAsAgent }) => {
  await callAsAgent("execute", { sql: buildSetPriceSql(1), message: "Sale" });
  await waitForText(page, "Sale");
  await page.getByLabel("Table").fill("customers");
  await page.getByText("Sale").waitFor({ state: "detached" });
});

testPage("row diff pagination reaches every row", async ({ page, callAsAgent }) => {
  await callAsAgent("execute", {
    sql: "UPDATE orders SET ordered_on = '2030-01-01'",
    message: "Postpone all",
    confirmDestructive: true,
  });
  const card = page.locator("details", { hasText: "Postpone all" });
  await card.locator(".title").click();
  for (const [button, range, firstKey] of [
    ["Next", "26–50", 26],
    ["Last", "376–400", 376],
    ["Previous", "351–375", 351],
    ["First", "1–25", 1],
  ]) {
    await clickButton(card, button);
    await waitForText(card, `${range} of 400`);
    assert.equal(await card.locator(".gutter").first().textContent(), `− ${firstKey}`);
  }
  assert.equal(await card.locator("tr.added .highlighted").first().textContent(), "2030-01-01");
});

// Approvals

testPage("pending approval runs only if applied", async ({ page, callAsAgent, queryScalar }) => {
  for (const [button, expectedCount] of [
    ["Cancel", 400],
    ["Apply", 399],
  ]) {
    await callAsAgent("execute", { sql: DELETE_SQL }, HUMAN_APPROVAL_FLAGS);
    const card = page.locator(".approval");
    await waitForText(card, "removes 1 row from orders");
    await clickButton(card, button);
    await card.waitFor({ state: "detached" });
    assert.equal(await queryScalar(COUNT_ORDERS_SQL), expectedCount);
  }
});

testPage(
  "changed impact requires a second approval",
  async ({ page, callAsAgent, queryScalar }) => {
    await callAsAgent(
      "execute",
      { sql: "DELETE FROM orders WHERE id >= 400" },
      HUMAN_APPROVAL_FLAGS,
    );
    await callAsAgent("execute", {
      sql: "INSERT INTO orders VALUES (401, 1, '2026-01-01', 'new')",
    });
    await clickButton(page.locator(".approval"), "Apply");
    await waitForText(page.getByRole("dialog"), "−2");
    assert.equal(await queryScalar(COUNT_ORDERS_SQL), 401);
    await clickButton(page.getByRole("dialog"), "Apply");
    await waitForText(page, "Applied.");
    assert.equal(await queryScalar(COUNT_ORDERS_SQL), 399);
  },
);

testPage("bidirectional override in SQL is escaped", async ({ page, callAsAgent }) => {
  await callAsAgent("execute", { sql: `${DELETE_SQL} /* \u202e */` }, HUMAN_APPROVAL_FLAGS);
  const request = String(await page.locator(".approval .request").textContent());
  assert.equal(
    request.split("\n").find((line) => line.startsWith("  | ")),
    `  | ${DELETE_SQL} /* \\u202e */`,
  );
});

testPage("markup in names and values is rendered as text", async ({ page, callAsAgent }) => {
  const markup = "<img src=x><marquee>hi</marquee>";
  const assertRenderedAsText = async (selector) => {
    await waitForText(page.locator(selector), markup);
    assert.equal(await page.locator("main img, marquee").count(), 0);
  };
  const sql = `CREATE TABLE "${markup}" ("${markup}", product REFERENCES products(id));
               INSERT INTO "${markup}" VALUES ('${markup}', 1)`;
  await callAsAgent("execute", { sql, message: markup });
  await page.locator(".title", { hasText: markup }).click();
  await assertRenderedAsText("td.value");
  await openView(page, "Schema");
  await page.locator(".diagram").waitFor();
  await assertRenderedAsText("td");
  await page.locator("td a", { hasText: markup }).click();
  await assertRenderedAsText(".grid th");
  await assertRenderedAsText(".grid td");
});

// Branches

testPage("write to a discarded branch does not reach main", async (fixture) => {
  const { page, callAsAgent, queryScalar } = fixture;
  await callAsAgent("branch", { action: "create", name: "temporary" });
  await page.locator("#pickers select").last().selectOption("temporary");
  await waitForText(page, "on temporary");
  await callAsAgent("branch", { action: "discard", name: "temporary" });
  await waitForText(await openAskAndSubmit(page, buildSetPriceSql(1)), "NOT_FOUND");
  assert.equal(await queryScalar(PRICE_SQL), 14.5);
});

/** Returns once the new branch is selected. */
async function forkBranch(page, name) {
  await openView(page, "Branches");
  await page.getByLabel("New branch").fill(name);
  await clickButton(page, "Fork");
  await waitForText(page, "current");
}

/** Forks "prices", and then sets one price to 1.5 on it and to 2.5 on main. */
async function createConflict({ page, callAsAgent }) {
  await forkBranch(page, "prices");
  await callAsAgent("execute", { sql: buildSetPriceSql(1.5), branch: "prices" });
  await callAsAgent("execute", { sql: buildSetPriceSql(2.5) });
}

async function mergeWithBranchValues(page) {
  await clickButton(page, "Merge");
  await page.getByRole("dialog").waitFor();
  assert.deepEqual(await page.locator("dialog .conflicting").allTextContents(), ["2.5", "1.5"]);
  await clickButton(page, "Take “prices”");
  await waitForText(page, "Merged prices into main.");
  await waitForText(page, "nothing to merge");
}

testPage("merge conflict is resolved with the branch's value", async (fixture) => {
  await createConflict(fixture);
  await mergeWithBranchValues(fixture.page);
  assert.equal(await fixture.queryScalar(PRICE_SQL), 1.5);
});

testPage("merge prompts again if the conflicts have changed", async (fixture) => {
  await createConflict(fixture);
  await clickButton(fixture.page, "Merge");
  await fixture.page.getByRole("dialog").waitFor();
  await fixture.callAsAgent("execute", { sql: buildSetPriceSql(3.5) });
  await clickButton(fixture.page, "Take “prices”");
  await waitForText(fixture.page, "The conflicts have changed");
  assert.equal(await fixture.queryScalar(PRICE_SQL), 3.5);
  await clickButton(fixture.page, "Take “prices”");
  await waitForText(fixture.page, "Merged prices into main.");
});

testPage("merged branch can be discarded", async (fixture) => {
  await createConflict(fixture);
  await mergeWithBranchValues(fixture.page);
  await clickButton(fixture.page, "Discard");
  await waitForText(fixture.page, "No branches");
});

testPage("merge clears the displayed comparison", async (fixture) => {
  const { page } = fixture;
  await createConflict(fixture);
  await clickButton(page, "Compare");
  await page.locator("main .diff").waitFor();
  await mergeWithBranchValues(page);
  assert.equal(await page.locator("main .diff").count(), 0);
});

testPage("merge by replay migrates a newer row", async ({ page, callAsAgent, queryScalar }) => {
  await callAsAgent("branch", { action: "create", name: "cents" });
  await callAsAgent("execute", { sql: "UPDATE products SET price = price * 100", branch: "cents" });
  await callAsAgent("execute", {
    sql: "INSERT INTO products(id, name, category, price) VALUES (900, 'Pin', 'Tools', 2.5)",
  });
  await openView(page, "Branches");
  await clickButton(page, "Merge");
  await page.getByRole("dialog").waitFor();
  assert.deepEqual(await page.locator("dialog .conflicting").allTextContents(), ["250.0"]);
  assert.equal(await page.getByRole("button", { name: "Take “cents”" }).count(), 0);
  await clickButton(page, "Run the branch's SQL again");
  await clickButton(page, "Apply");
  await waitForText(page, "Merged cents into main.");
  assert.equal(await queryScalar("SELECT price FROM products WHERE id = 900"), 250);
});

testPage("comparison of two branches highlights changed values", async ({ page, callAsAgent }) => {
  for (const [name, price] of Object.entries({ low: 1.5, high: 99.5 })) {
    await callAsAgent("branch", { action: "create", name });
    await callAsAgent("execute", { sql: buildSetPriceSql(price), branch: name });
  }
  await page.locator("#pickers option", { hasText: "high" }).waitFor({ state: "attached" });
  await openView(page, "Branches");
  await page.getByLabel(/^Base/).selectOption("low");
  await page.getByLabel("Against").selectOption("high");
  await clickButton(page, "Compare");
  await page.locator(".highlighted").first().waitFor();
  assert.deepEqual(await page.locator(".highlighted").allTextContents(), ["1.5", "99.5"]);
});

// The Schema, Databases, Settings and Audit log views.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { clickButton, DELETE_SQL, openView, testPage, waitForText } from "./helpers.js";

// Schema

testPage("command palette opens a table from the keyboard", async ({ page }) => {
  await page.keyboard.press("Control+k");
  await page.keyboard.type("table custom");
  await page.getByRole("option", { name: "customers" }).waitFor();
  await page.keyboard.press("Enter");
  await waitForText(page, "Rows 1–50");
});

async function openCustomersTable(page, database) {
  await page.goto(new URL(`#view=schema&database=${database}&table=customers`, page.url()).href);
  await waitForText(page, "Rows 1–50");
}

testPage("table view does not overflow a narrow viewport", async ({ page }) => {
  await page.setViewportSize({ width: 380, height: 700 });
  await openCustomersTable(page, "shop.db");
  for (const selector of ["html", "main"])
    assert.equal(
      await page.locator(selector).evaluate((node) => node.scrollWidth - node.clientWidth),
      0,
    );
});

function writeShopConfig({ configPath, shopPath }, policy) {
  const environments = { dev: { path: shopPath, ...policy } };
  writeFileSync(configPath, JSON.stringify({ databases: { shop: { environments } } }));
}

testPage("table view omits a hidden column", async (fixture) => {
  writeShopConfig(fixture, { hide: ["customers.email"] });
  await openCustomersTable(fixture.page, "shop/dev");
  assert.deepEqual(await fixture.page.locator(".grid th").allTextContents(), [
    "id",
    "name",
    "city",
  ]);
});

/** Creates t0 to t109, which form a binary tree of foreign keys, and opens the Schema view. */
async function createTableTree({ page, callAsAgent }) {
  const statements = Array.from(
    { length: 110 },
    (_, i) =>
      `CREATE TABLE t${i}(id INTEGER PRIMARY KEY, up REFERENCES ${i ? `t${i >> 1}` : "orders"})`,
  );
  await callAsAgent("execute", { sql: statements.join(";") });
  await openView(page, "Schema");
}

testPage("full diagram includes every table with a foreign key", async (fixture) => {
  const { page } = fixture;
  await createTableTree(fixture);
  await clickButton(page, "Draw them all");
  await page.locator(".diagram").waitFor();
  assert.equal(await page.locator(".diagram a").count(), 114);
});

testPage("table diagram includes only adjacent tables", async (fixture) => {
  const { page } = fixture;
  await createTableTree(fixture);
  await page.locator("td a", { hasText: /^t5$/ }).click();
  await page.getByRole("heading", { name: "t5" }).waitFor();
  await page.locator(".diagram").waitFor();
  const names = await page.locator(".diagram .name").allTextContents();
  assert.deepEqual(names.sort(), ["t10", "t11", "t2", "t5"]);
});

// Databases

testPage("created database opens with no tables", async ({ page }) => {
  await openView(page, "Databases");
  await page.getByLabel("A new, empty database").fill("notes.db");
  await clickButton(page, "Create");
  await waitForText(page, "No tables yet");
  await page.locator(".loading").first().waitFor({ state: "detached" });
});

testPage("upload is validated by content", async ({ page, shopPath }) => {
  await openView(page, "Databases");
  const uploadFile = (buffer) =>
    page
      .getByLabel("Upload a copy")
      .setInputFiles({ name: "copy.db", mimeType: "application/octet-stream", buffer });
  await uploadFile(Buffer.from("no database"));
  await waitForText(page, "NOT_A_DATABASE");
  await uploadFile(readFileSync(shopPath));
  await waitForText(page, "1,000 rows");
  assert.equal(await page.getByRole("alert").count(), 0);
});

testPage("production badge appears when the configuration changes", async (fixture) => {
  writeShopConfig(fixture, { isProduction: true });
  await waitForText(fixture.page.locator("#pickers .badges"), "production");
  assert.equal(await fixture.page.getByLabel(/^Database/).inputValue(), "shop.db");
});

/** The ODBC driver does not exist, so no connection is ever made. */
const WAREHOUSE_CONFIG = `{
  // Ask the data team first.
  "databases": {"warehouse": {"environments": {"live": {
    "type": "postgresql", "connectionString": "Driver={absent};Password=hush"}}}}
}
`;
const testWithWarehouse = (name, callback) =>
  testPage(name, callback, { config: WAREHOUSE_CONFIG });

async function selectWarehouse(page) {
  await page.getByLabel(/^Database/).selectOption("warehouse/live");
  await waitForText(
    page,
    "Read-only SQL, or plain language if a model is set up, on warehouse/live",
  );
}

testWithWarehouse("database server opens read-only in the Ask view", async ({ page }) => {
  await selectWarehouse(page);
  await waitForText(page.locator("#pickers"), "read-only");
});

testWithWarehouse("database server has no history or branches", async ({ page }) => {
  await selectWarehouse(page);
  for (const view of ["Activity", "Branches"]) {
    await openView(page, view);
    await waitForText(page.locator(".empty"), "is on a database server");
    assert.equal(await page.getByRole("alert").count(), 0);
  }
});

// Settings and the audit log

/** Marks the warehouse as production, and adds a project that still lacks a path. */
async function editProjects(page) {
  await openView(page, "Settings");
  await page.getByLabel("Production").check();
  await page.getByLabel("New project").fill("store");
  await clickButton(page, "Add project");
  await page.getByLabel("Most rows").last().fill("3");
}

async function saveWithPath(page, path) {
  await page.getByLabel("Path").fill(path);
  await clickButton(page, "Save");
  await waitForText(page, "Saved. It applies");
}

testWithWarehouse("invalid settings are not saved until corrected", async (fixture) => {
  const { page, shopPath, configPath } = fixture;
  await editProjects(page);
  await clickButton(page, "Save");
  await waitForText(page, "BAD_FILE");
  assert.equal(readFileSync(configPath, "utf8"), WAREHOUSE_CONFIG);
  await saveWithPath(page, shopPath);
});

testWithWarehouse("unsaved settings survive navigation", async (fixture) => {
  const { page, callAsAgent, shopPath } = fixture;
  await editProjects(page);
  await openView(page, "Databases");
  await openView(page, "Settings");
  await saveWithPath(page, shopPath);
  const result = await callAsAgent("query", { database: "store", sql: "SELECT * FROM orders" });
  assert.equal(result.rowCount, 3);
});

testWithWarehouse("save changes only the edited settings", async (fixture) => {
  const { page, shopPath, configPath } = fixture;
  await editProjects(page);
  await saveWithPath(page, shopPath);
  const saved = readFileSync(configPath, "utf8");
  const live = {
    type: "postgresql",
    connectionString: "Driver={absent};Password=hush",
    isProduction: true,
  };
  assert.match(saved, /\/\/ Ask the data team first\./);
  assert.deepEqual(JSON.parse(saved.replace(/\/\/ Ask.*/, "")), {
    databases: {
      warehouse: { environments: { live } },
      store: { environments: { dev: { maxRows: 3, path: shopPath } } },
    },
  });
});

testWithWarehouse("connection string is never sent to the page", async ({ page, shopPath }) => {
  const bodies = [];
  page.on(
    "response",
    (response) => response.url().endsWith("/api/settings") && bodies.push(response.text()),
  );
  await editProjects(page);
  await saveWithPath(page, shopPath);
  assert.doesNotMatch(String(await Promise.all(bodies)), /hush/);
});

testWithWarehouse("save does not overwrite a concurrent edit", async ({ page, configPath }) => {
  await openView(page, "Settings");
  await page.getByLabel("Connection string").fill("Driver={absent};Password=new");
  writeFileSync(configPath, `${WAREHOUSE_CONFIG}// Concurrent edit.\n`);
  await clickButton(page, "Save");
  await waitForText(page, "CONFLICT");
  await clickButton(page, "Discard");
  await page.getByText("CONFLICT").waitFor({ state: "detached" });
  await page.getByLabel("Connection string").fill("Driver={absent};Password=new");
  await clickButton(page, "Save");
  await page.getByText("Unsaved changes").waitFor({ state: "hidden" });
  assert.match(readFileSync(configPath, "utf8"), /Password=new[^]*Concurrent edit/);
});

testPage("saved settings apply to an agent's next call", async ({ page, callAsAgent }) => {
  await openView(page, "Settings");
  await page.getByLabel("Everywhere").fill("DROP, DELETE FROM");
  await clickButton(page, "Save");
  await waitForText(page, "Saved.");
  const { error } = await callAsAgent("execute", { sql: DELETE_SQL, confirmDestructive: true });
  assert.equal(error.code, "SQL_BLOCKED");
});

testPage(
  "audit log filter finds an agent's rejected call",
  async ({ page, callAsAgent }) => {
    await callAsAgent("execute", { sql: DELETE_SQL, confirmDestructive: true });
    await openView(page, "Audit log");
    await page.getByLabel("Filter").fill("test-agent");
    await page.locator("tbody tr").nth(1).waitFor({ state: "detached" });
    await waitForText(page.locator("tbody"), "SQL_BLOCKED");
  },
  { config: '{"defaultDisabledKeywords": ["DELETE FROM"]}' },
);

async function openAuditLog(page) {
  await openView(page, "Audit log");
  await page.locator("tbody").waitFor();
}

testPage("audit log shows a new call without a reload", async ({ page, callAsAgent }) => {
  await openAuditLog(page);
  await callAsAgent("query", { sql: "SELECT 'just now'" });
  await waitForText(page.locator("tbody"), "just now");
});

testPage("audit log omits the page's metadata calls", async ({ page }) => {
  await openView(page, "Schema");
  await page.locator(".diagram").waitFor();
  await openAuditLog(page);
  assert.equal(
    await page.locator("td", { hasText: /^(describe_table|list_databases)$/ }).count(),
    0,
  );
});

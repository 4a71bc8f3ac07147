// Page actions that the test files share. Importing it launches one browser for the file.
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { launchBrowser, withConsole } from "./harness.js";

export const browser = await launchBrowser();
after(() => browser.close());

export const COUNT_ORDERS_SQL = "SELECT count(*) FROM orders";
export const DELETE_SQL = "DELETE FROM orders WHERE id = 7";
export const PRICE_SQL = "SELECT price FROM products WHERE id = 1";
export const HUMAN_APPROVAL_FLAGS = ["--confirm", "human"];

export const testPage = (name, callback, options) =>
  test(name, () => withConsole(browser, callback, options));
export const clickButton = (scope, name) =>
  scope.getByRole("button", { name, exact: true }).click();
export const waitForText = (scope, text) => scope.getByText(text).first().waitFor();
export const buildSetPriceSql = (price) => `UPDATE products SET price = ${price} WHERE id = 1`;
export const sendHtml = (response, html) =>
  response.writeHead(200, { "Content-Type": "text/html" }).end(html);

export async function openView(page, name) {
  await page.locator("#views").getByRole("link", { name }).click();
  await page.getByRole("heading", { name, exact: true }).waitFor();
}

/** Returns the locator of the last turn. */
export async function submitRequest(page, request) {
  await page.getByLabel("Request").fill(request);
  await page.keyboard.press("Enter");
  return page.locator(".turn").last();
}

export async function openAskAndSubmit(page, request) {
  await openView(page, "Ask");
  return submitRequest(page, request);
}

export async function downloadResult(page, turn, format) {
  const [download] = await Promise.all([page.waitForEvent("download"), clickButton(turn, format)]);
  return readFileSync(await download.path(), "utf8");
}

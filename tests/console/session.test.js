// Authentication, themes and read-only mode.
import assert from "node:assert/strict";
import { withServer } from "./harness.js";
import {
  clickButton,
  downloadResult,
  openAskAndSubmit,
  sendHtml,
  testPage,
  waitForText,
} from "./helpers.js";

/** Navigates to another server on this host, and returns what that server's page can obtain. */
async function visitOtherPort(page) {
  const consoleOrigin = new URL(page.url()).origin;
  let cookie, storageLength;
  function handleRequest(request, response) {
    cookie ??= request.headers.cookie;
    sendHtml(response, "<p>Another app");
  }
  await withServer(handleRequest, async (origin) => {
    await page.goto(origin);
    storageLength = await page.evaluate(() => localStorage.length);
  });
  return { consoleOrigin, cookie, storageLength };
}

testPage("server on another port cannot obtain access to data", async ({ page }) => {
  const { consoleOrigin, cookie, storageLength } = await visitOtherPort(page);
  assert.equal(storageLength, 0);
  assert.match(cookie, /^localdb_/);
  const fetchWithCookie = (path, method) =>
    fetch(consoleOrigin + path, { method, headers: { cookie } });
  assert.equal((await fetchWithCookie("/api/tool/list_tables", "POST")).status, 401);
  assert.equal((await fetchWithCookie("/api/settings")).status, 401);
  const index = await fetchWithCookie("/?token=spent");
  assert.equal(index.status, 200);
  assert.doesNotMatch(await index.text(), /name="key"/);
});

testPage("sign-in persists across navigation and tabs", async ({ page }) => {
  const { consoleOrigin } = await visitOtherPort(page);
  for (const tab of [page, await page.context().newPage()]) {
    await tab.goto(consoleOrigin);
    await tab.reload();
    await waitForText(tab, "localdb demo");
  }
});

function followCrossSiteLink(page, url) {
  const handleRequest = (request, response) => sendHtml(response, `<a href="${url}">Open</a>`);
  return withServer(handleRequest, async (origin) => {
    await page.goto(origin.replace("127.0.0.1", "localhost"));
    const refreshed = page.waitForResponse((response) => response.url() === new URL("/", url).href);
    await page.getByRole("link").click();
    await refreshed;
  });
}

testPage(
  "sign-in from a cross-site link persists without the token",
  async ({ page }) => {
    assert.doesNotMatch(page.url(), /token/);
    await page.reload();
    await waitForText(page, "localdb demo");
  },
  { signIn: followCrossSiteLink },
);

testPage("selected theme persists after a reload", async ({ page }) => {
  const getBackgroundColor = () =>
    page
      .locator("body")
      .evaluate((node) => node.computedStyleMap().get("background-color").toString());
  const lightColor = await getBackgroundColor();
  await clickButton(page, "Theme");
  const darkColor = await getBackgroundColor();
  assert.notEqual(darkColor, lightColor);
  await page.reload();
  assert.equal(await getBackgroundColor(), darkColor);
});

const testReadOnly = (name, callback) => testPage(name, callback, { flags: ["--read-only"] });

testReadOnly("read-only console has no Undo button", async ({ page }) => {
  await waitForText(page, "localdb demo");
  assert.equal(await page.getByRole("button", { name: "Undo" }).count(), 0);
});

testReadOnly("read-only console exports rows", async ({ page }) => {
  const turn = await openAskAndSubmit(page, "SELECT id FROM orders");
  assert.equal(JSON.parse(await downloadResult(page, turn, "JSON")).length, 400);
});

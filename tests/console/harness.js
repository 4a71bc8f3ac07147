// Starts a console on a new demo shop, a Chromium page for it, and MCP clients on the same file.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const BINARY = process.env.LOCALDB_BINARY;
const CHROMIUM_FLAGS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
  "--disable-gpu",
  "--no-first-run",
];

export function launchBrowser() {
  const candidates = process.env.PATH.split(delimiter).flatMap((directory) =>
    ["chromium", "chromium-browser"].map((name) => join(directory, name)),
  );
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH, and CHROMIUM is not set");
  return chromium.launch({ executablePath, args: CHROMIUM_FLAGS });
}

/** Serves `handleRequest` on loopback until `callback`, which receives the origin, has settled. */
export async function withServer(handleRequest, callback) {
  const server = createServer(handleRequest).listen(0, "127.0.0.1");
  await once(server, "listening");
  try {
    await callback(`http://127.0.0.1:${server.address().port}`);
  } finally {
    server.closeAllConnections();
    server.close();
  }
}

function spawnLocaldb(args, env) {
  const child = spawn(BINARY, args, { env, stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const exited = once(child, "exit");
  return {
    send: (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`),
    readLine: async () => (await lines.next()).value,
    stop: () => child.kill() && exited,
  };
}

async function callOverMcp(server, name, args) {
  const clientInfo = { name: "test-agent", version: "1" };
  server.send({
    id: 1,
    method: "initialize",
    params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo },
  });
  await server.readLine();
  server.send({ method: "notifications/initialized" });
  server.send({ id: 2, method: "tools/call", params: { name, arguments: args } });
  const { result } = JSON.parse(await server.readLine());
  await server.stop();
  return JSON.parse(result.content[0].text);
}

/**
 * Runs `callback` on a signed-in page. Fails on any script error or Content Security Policy
 * violation. `options.signIn` replaces the navigation to the printed URL.
 */
export async function withConsole(browser, callback, options = {}) {
  const { flags = [], config = "{}", signIn = (page, url) => page.goto(url) } = options;
  const directory = mkdtempSync(join(tmpdir(), "localdb-console-"));
  const shopPath = join(directory, "shop.db");
  const configPath = join(directory, "config.json");
  const env = {
    PATH: process.env.PATH,
    HOME: directory,
    LOCALDB_DATA_DIR: join(directory, "data"),
    LOG_LEVEL: "error",
    ...options.env,
  };
  writeFileSync(configPath, config);
  execFileSync(BINARY, ["demo", shopPath], { env });
  const server = spawnLocaldb(
    ["console", "--port", "0", "--config", configPath, ...flags, shopPath],
    env,
  );
  const context = await browser.newContext();
  const page = await context.newPage();
  const pageErrors = [];
  page.on("pageerror", (error) => pageErrors.push(error.message));
  page.on(
    "console",
    (message) => /Content.Security.Policy/.test(message.text()) && pageErrors.push(message.text()),
  );
  page.setDefaultTimeout(10000);

  const callAsAgent = (name, args, agentFlags = []) =>
    callOverMcp(
      spawnLocaldb(["mcp", "--config", configPath, ...agentFlags, shopPath], env),
      name,
      args,
    );
  const queryScalar = async (sql) => (await callAsAgent("query", { sql })).rows[0][0];
  try {
    await signIn(page, await server.readLine());
    await page.getByRole("heading", { name: "Activity" }).waitFor();
    await callback({ page, callAsAgent, queryScalar, shopPath, configPath });
    assert.deepEqual(pageErrors, []);
  } finally {
    await context.close();
    await server.stop();
    rmSync(directory, { recursive: true });
  }
}

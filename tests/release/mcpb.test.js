// Unpacks the bundle at $BUNDLE and starts it with the official library, as Claude Desktop does.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import process from "node:process";
import { after, test } from "node:test";
import * as mcpb from "../../third_party/mcpb/node_modules/@anthropic-ai/mcpb/dist/index.js";
import { Client } from "../clients/node_modules/@modelcontextprotocol/sdk/dist/esm/client/index.js";
import { StdioClientTransport } from "../clients/node_modules/@modelcontextprotocol/sdk/dist/esm/client/stdio.js";

const tempDirectory = fs.mkdtempSync(path.join(tmpdir(), "localdb bundle "));
after(() => fs.rmSync(tempDirectory, { recursive: true }));
const extensionPath = path.join(tempDirectory, "extension");
assert.ok(
  await mcpb.unpackExtension({
    mcpbPath: process.env.BUNDLE,
    outputDir: extensionPath,
    silent: true,
  }),
);
const manifest = JSON.parse(fs.readFileSync(path.join(extensionPath, "manifest.json")));
const env = { LOCALDB_DATA_DIR: path.join(tempDirectory, "data") };

function getExecutablePath(platform) {
  const { command, args = [] } = manifest.server.mcp_config.platform_overrides[platform];
  return [command, ...args]
    .find((argument) => argument.startsWith("${__dirname}"))
    .replace("${__dirname}", extensionPath);
}

const demoPath = path.join(tempDirectory, "demo.db");
execFileSync(getExecutablePath(process.platform), ["demo", demoPath], { env });

async function startClient(context, names, userConfig) {
  const databases = names.map((name) => path.join(tempDirectory, name));
  const { command, args } = await mcpb.getMcpConfigForManifest({
    manifest,
    extensionPath,
    systemDirs: {},
    pathSeparator: path.sep,
    userConfig: { databases, ...userConfig },
  });
  for (const database of databases) fs.copyFileSync(demoPath, database);
  const client = new Client({ name: "test", version: "0" });
  await client.connect(new StdioClientTransport({ command, args, env, stderr: "ignore" }));
  context.after(() => client.close());
  return client;
}

const getToolNames = ({ tools }) => tools.map((tool) => tool.name);

test("manifest is valid", () => {
  assert.ok(mcpb.validateManifest(extensionPath));
});

test("bundle contains the executable of each platform", () => {
  for (const platform of manifest.compatibility.platforms)
    assert.ok(fs.existsSync(getExecutablePath(platform)), platform);
});

test("tools/list matches the manifest", async (context) => {
  const client = await startClient(context, ["listed one.db", "listed two.db"], {});
  assert.deepEqual(getToolNames(await client.listTools()), getToolNames(manifest));
});

test("query succeeds on each configured database", async (context) => {
  const client = await startClient(context, ["first shop.db", "second.db"], {});
  for (const database of ["first shop.db", "second.db"]) {
    const response = await client.callTool({
      name: "query",
      arguments: { database, sql: "SELECT 6 * 7" },
    });
    assert.deepEqual(JSON.parse(response.content[0].text).rows, [[42]]);
  }
});

test("read_only omits the write tools", async (context) => {
  const names = getToolNames(
    await (await startClient(context, ["third.db"], { read_only: true })).listTools(),
  );
  assert.ok(names.includes("query") && !names.includes("execute"));
});

test("bundle starts when unpacked without execute permission", async (context) => {
  for (const entry of fs.readdirSync(extensionPath, { recursive: true, withFileTypes: true }))
    if (entry.isFile()) fs.chmodSync(path.join(entry.parentPath, entry.name), 0o600);
  const client = await startClient(context, ["it's $HOME; *.db"], {});
  const response = await client.callTool({ name: "query", arguments: { sql: "SELECT 6 * 7" } });
  assert.deepEqual(JSON.parse(response.content[0].text).rows, [[42]]);
});

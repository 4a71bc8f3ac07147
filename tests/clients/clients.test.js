// Tests the executable with the official MCP client libraries, in each version negotiation mode.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { describe, test } from "node:test";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as SdkClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as SdkTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const sdkLibrary = {
  Client: SdkClient,
  Transport: SdkTransport,
  elicitationRequest: ElicitRequestSchema,
  callTool: (client, params, options) => client.callTool(params, undefined, options),
};

const defineClientLibrary = (mode, revision) => ({
  Client,
  Transport: StdioClientTransport,
  elicitationRequest: "elicitation/create",
  callTool: (client, params, options) => client.callTool(params, options),
  options: mode && { versionNegotiation: { mode } },
  revision,
});

const LIBRARIES = {
  sdk: sdkLibrary,
  "client, legacy": defineClientLibrary(undefined, "2025-11-25"),
  "client, pinned": defineClientLibrary({ pin: "2026-07-28" }, "2026-07-28"),
  "client, auto": defineClientLibrary("auto", "2026-07-28"),
};

const DELETE = { sql: "DELETE FROM notes WHERE id > 1" };
const INFINITE_QUERY = {
  sql: "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT count(*) FROM c",
};

// Connects to a new database with three rows. If `onElicitation` is given, the client declares the
// elicitation capability and passes each request to it.
async function connectClient(t, library, onElicitation) {
  const directory = mkdtempSync(join(tmpdir(), "localdb-client-"));
  const capabilities = onElicitation ? { elicitation: { form: {} } } : {};
  const client = new library.Client(
    { name: "tests", version: "1" },
    { capabilities, ...library.options },
  );
  const errors = [];
  t.after(async () => {
    await client.close();
    rmSync(directory, { recursive: true });
    assert.deepEqual(errors, []);
  });
  if (onElicitation)
    client.setRequestHandler(library.elicitationRequest, ({ params }) => onElicitation(params));
  client.onerror = (error) => errors.push(error);
  await client.connect(
    new library.Transport({
      command: process.env.LOCALDB_BINARY,
      args: ["mcp", join(directory, "notes.db")],
      env: { LOCALDB_DATA_DIR: join(directory, "data") },
    }),
  );

  const runTool = async (name, args, options) => {
    const { content, isError } = await library.callTool(client, { name, arguments: args }, options);
    const result = JSON.parse(content[0].text);
    assert.equal(Boolean(isError), "error" in result);
    return result;
  };
  const selectIds = async () =>
    (await runTool("query", { sql: "SELECT id FROM notes" })).rows.flat();
  await runTool("execute", {
    sql: "CREATE TABLE notes(id INTEGER PRIMARY KEY); INSERT INTO notes VALUES (1), (2), (3)",
    create: true,
  });
  return { client, runTool, selectIds };
}

for (const [name, library] of Object.entries(LIBRARIES)) {
  describe(name, () => {
    if (library.revision)
      test("connect negotiates the expected protocol revision", async (t) => {
        const { client } = await connectClient(t, library);
        assert.equal(client.getNegotiatedProtocolVersion(), library.revision);
      });

    test("server instructions mention preview", async (t) => {
      const { client } = await connectClient(t, library);
      assert.match(client.getInstructions(), /preview/);
    });

    test("tools/list sets readOnlyHint for query but not execute", async (t) => {
      const { client } = await connectClient(t, library);
      const { tools } = await client.listTools();
      const isReadOnly = (toolName) =>
        tools.find((tool) => tool.name === toolName).annotations.readOnlyHint;
      assert.deepEqual([isReadOnly("query"), isReadOnly("execute")], [true, false]);
    });

    test("resources/read of a listed resource returns the schema", async (t) => {
      const { client } = await connectClient(t, library);
      const { resources } = await client.listResources();
      const { contents } = await client.readResource({ uri: resources[0].uri });
      assert.match(contents[0].text, /notes/);
    });

    test("preview of a delete reports the removed row count", async (t) => {
      const { runTool } = await connectClient(t, library);
      assert.equal((await runTool("preview", DELETE)).impact.tables[0].removed, 2);
    });

    test("execute of an unconfirmed delete returns CONFIRMATION_REQUIRED", async (t) => {
      const { runTool } = await connectClient(t, library);
      assert.equal((await runTool("execute", DELETE)).error.code, "CONFIRMATION_REQUIRED");
    });

    test("execute of a previewed and confirmed delete removes the rows", async (t) => {
      const { runTool, selectIds } = await connectClient(t, library);
      const { previewId } = await runTool("preview", DELETE);
      await runTool("execute", { ...DELETE, previewId, confirmDestructive: true });
      assert.deepEqual(await selectIds(), [1]);
    });

    test("restore_snapshot after a delete restores the rows", async (t) => {
      const { runTool, selectIds } = await connectClient(t, library);
      const { snapshotId } = await runTool("execute", { ...DELETE, confirmDestructive: true });
      await runTool("restore_snapshot", { snapshotId });
      assert.deepEqual(await selectIds(), [1, 2, 3]);
    });

    test("declined elicitation rejects a delete despite confirmDestructive", async (t) => {
      const { runTool, selectIds } = await connectClient(t, library, () => ({ action: "decline" }));
      const { error } = await runTool("execute", { ...DELETE, confirmDestructive: true });
      assert.equal(error.code, "CONFIRMATION_REQUIRED");
      assert.deepEqual(await selectIds(), [1, 2, 3]);
    });

    test("accepted elicitation applies a delete that was declined before", async (t) => {
      const responses = [{ action: "decline" }, { action: "accept", content: { confirm: true } }];
      const { runTool, selectIds } = await connectClient(t, library, () => responses.shift());
      await runTool("execute", DELETE);
      await runTool("execute", DELETE);
      assert.deepEqual(await selectIds(), [1]);
      assert.deepEqual(responses, []);
    });

    test("query cancelled on a progress notification leaves the session usable", async (t) => {
      const { runTool, selectIds } = await connectClient(t, library);
      const controller = new globalThis.AbortController();
      const options = {
        signal: controller.signal,
        onprogress: () => controller.abort("cancelled on progress"),
      };
      await assert.rejects(runTool("query", INFINITE_QUERY, options), /cancelled on progress/);
      assert.deepEqual(await selectIds(), [1, 2, 3]);
    });
  });
}

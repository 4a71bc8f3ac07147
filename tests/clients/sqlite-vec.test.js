// sqlite-vec, loaded with --extension, over MCP. Node's SQLite is the application.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { DatabaseSync } from "node:sqlite";
import { describe, test } from "node:test";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { getLoadablePath } from "sqlite-vec";

// Under Wine the server needs the DLL, while Node.js loads the build for Linux.
const SERVER_EXTENSION = process.env.SERVER_SQLITE_VEC ?? getLoadablePath();
const SCHEMA = `
  CREATE VIRTUAL TABLE emb USING vec0(embedding float[2], topic text, +note text);
  INSERT INTO emb(rowid, embedding, topic, note)
    VALUES (1, '[0,0]', 'a', 'x'), (2, '[1,1]', 'a', 'y'), (3, '[9,9]', 'b', 'z');
  CREATE TABLE emb_archive(note)`;
const NEAREST_NEIGHBOUR_QUERY =
  "SELECT rowid FROM emb WHERE embedding MATCH '[8,8]' AND k = 2 ORDER BY distance";
const INSERT = "INSERT INTO emb(rowid, embedding, topic, note) VALUES (4, '[8,8]', 'b', 'new')";
const [ROWS_BEFORE, ROWS_AFTER] = [
  [[3], [2]],
  [[4], [3]],
];

function openAsApplication(path) {
  const database = new DatabaseSync(path, { allowExtension: true, returnArrays: true });
  database.loadExtension(getLoadablePath());
  return database;
}

async function startServer(t, flags, env = {}) {
  const directory = mkdtempSync(join(tmpdir(), "localdb-vec-"));
  const path = join(directory, "vec.db");
  const client = new Client({ name: "tests", version: "1" });
  t.after(async () => {
    await client.close();
    rmSync(directory, { recursive: true });
  });
  {
    using database = openAsApplication(path);
    database.exec(SCHEMA);
  }
  await client.connect(
    new StdioClientTransport({
      command: process.env.LOCALDB_BINARY,
      args: ["mcp", ...flags, path],
      env: { LOCALDB_DATA_DIR: join(directory, ".data"), XDG_CONFIG_HOME: directory, ...env },
    }),
  );
  return {
    async callTool(name, args) {
      return JSON.parse((await client.callTool({ name, arguments: args })).content[0].text);
    },
    queryAsApplication() {
      using database = openAsApplication(path);
      return database.prepare(NEAREST_NEIGHBOUR_QUERY).all();
    },
  };
}

for (const [sandbox, megabytes] of [
  ["clone", "4"],
  ["overlay", "0"],
]) {
  describe(`sqlite-vec, ${sandbox} sandbox`, () => {
    const startWithExtension = (t) =>
      startServer(t, ["--extension", SERVER_EXTENSION], { LOCALDB_SANDBOX_MAX_MB: megabytes });

    test("query returns the nearest neighbours", async (t) => {
      const { callTool } = await startWithExtension(t);
      assert.deepEqual(
        (await callTool("query", { sql: NEAREST_NEIGHBOUR_QUERY })).rows,
        ROWS_BEFORE,
      );
    });

    test("preview of an insert leaves the file unchanged", async (t) => {
      const { callTool, queryAsApplication } = await startWithExtension(t);
      assert.equal((await callTool("preview", { sql: INSERT })).error, undefined);
      assert.deepEqual(queryAsApplication(), ROWS_BEFORE);
    });

    test("execute of an insert is visible to the application", async (t) => {
      const { callTool, queryAsApplication } = await startWithExtension(t);
      await callTool("execute", { sql: INSERT });
      assert.deepEqual(queryAsApplication(), ROWS_AFTER);
    });

    test("query of a snapshot returns the earlier neighbours", async (t) => {
      const { callTool } = await startWithExtension(t);
      const { snapshotId } = await callTool("execute", { sql: INSERT });
      assert.deepEqual(
        (await callTool("query", { sql: NEAREST_NEIGHBOUR_QUERY, snapshotId })).rows,
        ROWS_BEFORE,
      );
    });

    test("restore removes the inserted vector", async (t) => {
      const { callTool, queryAsApplication } = await startWithExtension(t);
      const { snapshotId } = await callTool("execute", { sql: INSERT });
      const result = await callTool("restore_snapshot", { snapshotId, confirmDestructive: true });
      assert.equal(result.error, undefined);
      assert.deepEqual(queryAsApplication(), ROWS_BEFORE);
    });

    for (const sql of [
      INSERT,
      "UPDATE emb SET embedding = '[9,9]' WHERE rowid = 1",
      "DELETE FROM emb",
      "DROP TABLE emb",
    ]) {
      test(`undo reverts ${sql.split(" ")[0]}`, async (t) => {
        const { callTool, queryAsApplication } = await startWithExtension(t);
        const { operationId } = await callTool("execute", { sql, confirmDestructive: true });
        assert.notDeepEqual(
          (await callTool("query", { sql: NEAREST_NEIGHBOUR_QUERY })).rows,
          ROWS_BEFORE,
        );
        await callTool("undo", { operationId, confirmDestructive: true });
        assert.deepEqual(queryAsApplication(), ROWS_BEFORE);
      });
    }

    test("merge applies the branch's inserted vector", async (t) => {
      const { callTool, queryAsApplication } = await startWithExtension(t);
      await callTool("branch", { action: "create", name: "trial" });
      await callTool("execute", { sql: INSERT, branch: "trial" });
      await callTool("merge", { branch: "trial" });
      assert.deepEqual(queryAsApplication(), ROWS_AFTER);
    });

    test("insert on a branch is visible on that branch only", async (t) => {
      const { callTool, queryAsApplication } = await startWithExtension(t);
      await callTool("branch", { action: "create", name: "trial" });
      await callTool("execute", { sql: INSERT, branch: "trial" });
      assert.deepEqual(
        (await callTool("query", { sql: NEAREST_NEIGHBOUR_QUERY, branch: "trial" })).rows,
        ROWS_AFTER,
      );
      assert.deepEqual(queryAsApplication(), ROWS_BEFORE);
    });
  });
}

for (const [module, flags] of [
  ["loaded", ["--extension", SERVER_EXTENSION]],
  ["missing", []],
]) {
  describe(`sqlite-vec, module ${module}`, () => {
    test("list_tables omits the shadow tables", async (t) => {
      const { callTool } = await startServer(t, flags);
      const { tables } = await callTool("list_tables", {});
      assert.deepEqual(
        tables.map(({ name }) => name),
        ["emb", "emb_archive"],
      );
    });

    test("a write to a shadow table is blocked", async (t) => {
      const { callTool } = await startServer(t, flags);
      for (const suffix of [
        "rowids",
        "chunks",
        "info",
        "auxiliary",
        "vector_chunks00",
        "metadatachunks00",
        "metadatatext00",
      ]) {
        const { error } = await callTool("execute", {
          sql: `DELETE FROM emb_${suffix}`,
          confirmDestructive: true,
        });
        assert.equal(error.code, "SQL_BLOCKED", suffix);
      }
    });

    test("a rename leaves the table readable", async (t) => {
      const { callTool, queryAsApplication } = await startServer(t, flags);
      await callTool("execute", {
        sql: "ALTER TABLE emb RENAME TO other",
        confirmDestructive: true,
      });
      assert.deepEqual(queryAsApplication(), ROWS_BEFORE);
    });
  });
}

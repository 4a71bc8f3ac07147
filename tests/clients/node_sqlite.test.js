// Node's SQLite is the application. It creates each database, localdb reads, writes and undoes, and
// Node then checks the values and the integrity of the file. Node's SQLite can be newer than localdb's.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { DatabaseSync } from "node:sqlite";
import { describe, test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import { FEATURES, NEWER_FEATURES } from "./sqlite_features.js";

function openApplication(path) {
  return new DatabaseSync(path, { returnArrays: true, timeout: 5000, defensive: false });
}

// Creates a database from `schema`, and starts localdb on it. The application stays connected.
async function startFixture(t, schema, journalMode = "delete") {
  const directory = mkdtempSync(join(tmpdir(), "localdb-node-"));
  const path = join(directory, "app.db");
  const application = openApplication(path);
  const client = new Client({ name: "tests", version: "1" });
  t.after(async () => {
    await client.close();
    application.close();
    rmSync(directory, { recursive: true });
  });
  application.exec(`PRAGMA journal_mode=${journalMode}; ${schema}`);
  await client.connect(
    new StdioClientTransport({
      command: process.env.LOCALDB_BINARY,
      args: ["mcp", path],
      env: { LOCALDB_DATA_DIR: join(directory, "data") },
    }),
  );
  const callTool = async (name, args = {}) =>
    JSON.parse((await client.callTool({ name, arguments: args })).content[0].text);
  const runTool = async (name, args) => {
    const result = await callTool(name, args);
    assert.equal(result.error, undefined);
    return result;
  };
  return { path, application, callTool, runTool };
}

const selectRows = (db, sql) => db.prepare(sql).all();

function assertIntegrity(path) {
  using db = openApplication(path);
  assert.deepEqual(selectRows(db, "PRAGMA integrity_check"), [["ok"]]);
}

// Returns the result of `read` after the application itself runs `write`.
function computeExpectedRows({ schema, write, read }) {
  using db = openApplication(":memory:");
  db.exec(`${schema}; ${write}`);
  return selectRows(db, read);
}

async function assertRoundTrip({ path, application, runTool }, feature) {
  const initialRows = selectRows(application, feature.read);
  const expectedRows = computeExpectedRows(feature);
  assert.notDeepEqual(expectedRows, initialRows);
  assert.deepEqual((await runTool("query", { sql: feature.read })).rows, initialRows);
  await runTool("schema_snapshot");
  await runTool("preview", { sql: feature.write });

  const { operationId } = await runTool("execute", {
    sql: feature.write,
    confirmDestructive: true,
  });
  assert.deepEqual(selectRows(application, feature.read), expectedRows);
  assertIntegrity(path);

  await runTool("undo", { operationId, confirmDestructive: true });
  assert.deepEqual(selectRows(application, feature.read), initialRows);
  assertIntegrity(path);
}

// Adds a view that no SQLite can parse. `snapshotId` identifies the state with only an empty table.
async function startWithUnparsableSchema(t, journalMode) {
  const fixture = await startFixture(t, "CREATE TABLE t(a)", journalMode);
  const { application, runTool } = fixture;
  const [[localdbSqliteVersion]] = (await runTool("query", { sql: "SELECT sqlite_version()" }))
    .rows;
  const { snapshotId } = await runTool("execute", { sql: "INSERT INTO t VALUES (1)" });
  application.exec(`INSERT INTO t VALUES (2); CREATE VIEW v AS SELECT a FROM t; PRAGMA writable_schema=ON;
    UPDATE sqlite_schema SET sql = sql || ' QUALIFY rank() OVER () = 1' WHERE name = 'v'`);
  return { ...fixture, localdbSqliteVersion, snapshotId };
}

function readSchemaAndRows(path) {
  using db = openApplication(path);
  db.exec("PRAGMA writable_schema=ON");
  return [selectRows(db, "SELECT sql FROM sqlite_schema"), selectRows(db, "SELECT a FROM t")];
}

for (const journalMode of ["delete", "wal"]) {
  describe(`journal_mode=${journalMode}`, () => {
    for (const [name, feature] of Object.entries(FEATURES))
      test(`${name}: write and undo round trip matches the application`, async (t) => {
        await assertRoundTrip(await startFixture(t, feature.schema, journalMode), feature);
      });

    // If localdb's SQLite supports the feature, the test asserts a round trip instead of an error.
    for (const [name, feature] of Object.entries(NEWER_FEATURES))
      test(`${name}: write matches the application or is rejected`, async (t) => {
        const fixture = await startFixture(t, feature.schema, journalMode);
        const { path, application, callTool, runTool } = fixture;
        const { rows } = await runTool("query", { sql: feature.probe });
        if (JSON.stringify(rows) === JSON.stringify(selectRows(application, feature.probe)))
          return assertRoundTrip(fixture, feature);

        const initialRows = selectRows(application, feature.read);
        const { error } = await callTool("execute", {
          sql: feature.write,
          confirmDestructive: true,
        });
        assert.equal(error?.code, "UNSUPPORTED_SCHEMA");
        assert.ok(error.message.includes(feature.object), error.message);
        assert.ok(error.message.includes(process.versions.sqlite), error.message);
        assert.deepEqual(selectRows(application, feature.read), initialRows);
        if (feature.unrelatedWrite)
          await runTool("execute", { sql: feature.unrelatedWrite, confirmDestructive: true });
        assertIntegrity(path);
      });

    test("unparsable schema: the error names the object and both SQLite versions", async (t) => {
      const { callTool, localdbSqliteVersion } = await startWithUnparsableSchema(t, journalMode);
      const { error } = await callTool("query", { sql: "SELECT a FROM t" });
      assert.equal(error.code, "UNSUPPORTED_SCHEMA");
      for (const fragment of ["'v'", localdbSqliteVersion, process.versions.sqlite])
        assert.ok(error.message.includes(fragment), error.message);
    });

    test("unparsable schema: restoring an earlier snapshot removes it", async (t) => {
      const { path, runTool, snapshotId } = await startWithUnparsableSchema(t, journalMode);
      await runTool("restore_snapshot", { snapshotId, confirmDestructive: true });
      assert.deepEqual(readSchemaAndRows(path), [[["CREATE TABLE t(a)"]], []]);
    });

    test("unparsable schema: restoring a snapshot that contains it is exact", async (t) => {
      const { path, runTool, snapshotId } = await startWithUnparsableSchema(t, journalMode);
      const expectedContent = readSchemaAndRows(path);
      const restored = await runTool("restore_snapshot", { snapshotId, confirmDestructive: true });
      await runTool("restore_snapshot", {
        snapshotId: restored.snapshotId,
        confirmDestructive: true,
      });
      assert.deepEqual(readSchemaAndRows(path), expectedContent);
    });
  });
}

test("default unixepoch('subsec'): insert stores the current time", async (t) => {
  const { application, runTool } = await startFixture(
    t,
    "CREATE TABLE t(a, created DEFAULT (unixepoch('subsec')))",
  );
  const readClock = () => selectRows(application, "SELECT unixepoch('subsec')")[0][0];
  const start = readClock();
  await runTool("execute", { sql: "INSERT INTO t(a) VALUES (1)" });
  const [[created]] = selectRows(application, "SELECT created FROM t");
  assert.ok(start <= created && created <= readClock(), `created is ${created}`);
});

test("dump with unistr(): loads the control characters", async (t) => {
  const { application, runTool } = await startFixture(t, "PRAGMA user_version=1");
  await runTool("execute", {
    sql: String.raw`PRAGMA foreign_keys=OFF; BEGIN TRANSACTION; CREATE TABLE t(a);
      INSERT INTO t VALUES(unistr('one\u000atwo\u001b')); COMMIT;`,
  });
  assert.deepEqual(selectRows(application, "SELECT a FROM t"), [["one\ntwo\x1b"]]);
});

test("WAL: concurrent commits and checkpoints by the application and localdb lose no rows", async (t) => {
  const WRITE_COUNT = 40;
  const { path, application, runTool } = await startFixture(
    t,
    "CREATE TABLE t(writer, payload)",
    "wal",
  );
  let applicationCount = 0;
  for (let i = 0; i < WRITE_COUNT; i++) {
    let isPending = true;
    const write = runTool("execute", { sql: "INSERT INTO t VALUES ('localdb', 0)" }).finally(
      () => (isPending = false),
    );
    // Bounded, so that the application cannot starve localdb of the write lock.
    for (
      const limit = applicationCount + 30;
      isPending && applicationCount < limit;
      applicationCount++
    ) {
      application.exec(
        "INSERT INTO t VALUES ('application', randomblob(2000)); PRAGMA wal_checkpoint(PASSIVE)",
      );
      await setImmediate();
    }
    await write;
  }
  assert.deepEqual(selectRows(application, "SELECT count(*) FROM t GROUP BY writer"), [
    [applicationCount],
    [WRITE_COUNT],
  ]);
  assertIntegrity(path);
});

// End-to-end tests of localdb.exe under Wine: the CLI, the web console and an LLM provider.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { URL } from "node:url";

const EXE = process.env.LOCALDB_EXE;
const DATABASE_PATH = "Läden\\商店.db";
const UNINTERRUPTIBLE_EXPRESSION = "instr(hex(zeroblob(4000000)), hex(zeroblob(2000000)) || 7)";

// Creates a directory with a small database, and returns helpers that execute localdb in it. Wine
// overwrites the variables for the user's directories, so those must be set inside cmd.exe.
async function setUp(t, variables = {}) {
  const cwd = fs.mkdtempSync(join(tmpdir(), "localdb-windows-"));
  const env = { ...process.env, LOCALDB_DATA_DIR: "données", ...variables };
  const startProcess = (program, args) => {
    const child = spawn(program, args, { cwd, env });
    t.after(() => child.kill());
    return child;
  };
  const waitForExit = async (child, input) => {
    child.stdin.end(input);
    const [stdout, stderr, [status]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "exit"),
    ]);
    return { stdout, stderr, status };
  };
  const runCommand = (args, input) => waitForExit(startProcess("wine", [EXE, ...args]), input);
  const runSuccessfully = async (args, input) => {
    const { stdout, stderr, status } = await runCommand(args, input);
    assert.equal(status, 0, stderr);
    return stdout;
  };
  const runBatchFile = async (...lines) => {
    fs.writeFileSync(
      join(cwd, "run.cmd"),
      ["@echo off", `set localdb="Z:${EXE.replaceAll("/", "\\")}"`, ...lines, ""].join("\r\n"),
    );
    return waitForExit(startProcess("wine", ["cmd", "/c", "run.cmd"]));
  };
  const queryRows = async (sql) =>
    JSON.parse(await runSuccessfully(["query", DATABASE_PATH, sql, "--json"])).rows;

  t.after(() => fs.rmSync(cwd, { recursive: true }));
  fs.mkdirSync(join(cwd, "Läden"));
  await runSuccessfully([
    "execute",
    DATABASE_PATH,
    "--create",
    "CREATE TABLE t(x); INSERT INTO t VALUES ('é😀')",
  ]);
  return { cwd, startProcess, runCommand, runSuccessfully, runBatchFile, queryRows };
}

test("the executable imports only system DLLs", () => {
  const importedDlls = execFileSync("x86_64-w64-mingw32-objdump", ["-p", EXE], {
    encoding: "utf8",
    maxBuffer: 1 << 26,
  }).match(/(?<=DLL Name: ).*/g);
  const systemDlls =
    /^(advapi32|bcrypt|crypt32|kernel32|msvcrt|ole32|shell32|user32|ws2_32)\.dll$/i;
  assert.deepEqual(
    importedDlls.filter((name) => !systemDlls.test(name)),
    [],
  );
});

test("stdin and stdout preserve line endings and control characters", async (t) => {
  const { runSuccessfully, queryRows } = await setUp(t);
  await runSuccessfully(["execute", DATABASE_PATH, "-"], "INSERT INTO t VALUES ('a\r\nb\x1ac')");
  assert.deepEqual(await queryRows("SELECT * FROM t"), [["é😀"], ["a\r\nb\x1ac"]]);
  assert.match(await runSuccessfully(["--version"]), /^localdb [^\r]*\n$/);
});

test("a wildcard argument is not expanded", async (t) => {
  const { runCommand } = await setUp(t);
  assert.match((await runCommand(["*"])).stderr, /command '\*'/);
});

test("a non-ASCII environment variable is read as UTF-8", async (t) => {
  const { cwd } = await setUp(t);
  assert.ok(fs.existsSync(join(cwd, "données", "stores")));
});

test("import decodes Windows code pages and UTF-16", async (t) => {
  const { cwd, runSuccessfully, queryRows } = await setUp(t);
  const utf16le = Buffer.from("\ufeffx\r\n€😀\r\n", "utf16le");
  const cases = [
    ["windows-1252", Buffer.from("x\n\x80\xe9\n", "latin1"), "€é"],
    ["Shift_JIS", Buffer.from("x\n\x93\x58\n", "latin1"), "店"],
    ["UTF-16", utf16le, "€😀"],
    ["utf-16", Buffer.from(utf16le).swap16(), "€😀"],
  ];
  for (const [index, [encoding, bytes, expected]] of cases.entries()) {
    fs.writeFileSync(join(cwd, "ü.csv"), bytes);
    await runSuccessfully([
      "import-file",
      DATABASE_PATH,
      "ü.csv",
      "--table",
      `i${index}`,
      "--encoding",
      encoding,
    ]);
    assert.deepEqual(await queryRows(`SELECT x FROM i${index}`), [[expected]]);
  }
});

test("import rejects an unpaired surrogate", async (t) => {
  const { cwd, runCommand } = await setUp(t);
  fs.writeFileSync(join(cwd, "ü.csv"), Buffer.from("x\n\ud83dx\n", "utf16le"));
  assert.match(
    (
      await runCommand([
        "import-file",
        DATABASE_PATH,
        "ü.csv",
        "--table",
        "bad",
        "--encoding",
        "UTF-16LE",
      ])
    ).stderr,
    /BAD_FILE/,
  );
});

test("an uninterruptible write is rolled back at the timeout", async (t) => {
  const { cwd, runCommand, queryRows } = await setUp(t);
  const sql = `INSERT INTO t VALUES (zeroblob(40000000)); INSERT INTO t VALUES (${UNINTERRUPTIBLE_EXPRESSION})`;
  const { status, stderr } = await runCommand(["execute", DATABASE_PATH, sql, "--timeout", "3"]);
  assert.equal(status, 1);
  assert.match(stderr, /QUERY_TIMEOUT/);
  assert.deepEqual(fs.readdirSync(join(cwd, "Läden")), ["商店.db"]);
  assert.deepEqual(await queryRows("SELECT count(*) FROM t"), [[1]]);
});

test("install writes each client's configuration where doctor finds it", async (t) => {
  const { cwd, runBatchFile } = await setUp(t, { LOCALDB_DATA_DIR: "" });
  fs.writeFileSync(join(cwd, "claude.cmd"), "@echo %*> claude.txt\r\n");
  const { stdout, stderr, status } = await runBatchFile(
    "set USERPROFILE=%CD%\\home",
    "set APPDATA=%CD%\\roaming",
    "set LOCALAPPDATA=%CD%\\local",
    "set PATH=%CD%",
    ...["claude-desktop", "cursor", "vscode", "claude-code"].map(
      (client) => `%localdb% install ${client} .`,
    ),
    "%localdb% doctor",
  );
  assert.deepEqual([status, stderr], [0, ""], stdout);
  for (const file of [
    "roaming/Claude/claude_desktop_config.json",
    "home/.cursor/mcp.json",
    ".vscode/mcp.json",
  ]) {
    const { servers, mcpServers = servers } = JSON.parse(fs.readFileSync(join(cwd, file)));
    assert.equal(mcpServers.localdb.command, `Z:${EXE}`);
    assert.ok(stdout.includes(`has the entry 'localdb' in Z:${cwd}/${file}`), stdout);
  }
  assert.match(
    fs.readFileSync(join(cwd, "claude.txt"), "utf8"),
    /^"mcp" "add" .*localdb\.exe" "mcp" "Z:/,
  );
  assert.ok(stdout.includes(`Z:${cwd}/local/localdb`), stdout);
});

test("doctor reports a data directory on a missing drive", async (t) => {
  const { runBatchFile } = await setUp(t, { LOCALDB_DATA_DIR: "" });
  assert.match(
    (await runBatchFile("set LOCALDB_DATA_DIR=Q:\\data", "%localdb% doctor")).stdout,
    /^problem .*Q:\/data/m,
  );
});

test("install finds the directory of a packaged Claude Desktop", async (t) => {
  const { cwd, runBatchFile } = await setUp(t);
  const configDirectory = join(cwd, "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude");
  fs.mkdirSync(configDirectory, { recursive: true });
  await runBatchFile(
    "set APPDATA=%CD%",
    "set LOCALAPPDATA=%CD%",
    "%localdb% install claude-desktop .",
  );
  assert.deepEqual(fs.readdirSync(configDirectory), ["claude_desktop_config.json"]);
});

test("a destructive write on a terminal prompts with a UTF-8 preview", async (t) => {
  const { startProcess, queryRows } = await setUp(t);
  const terminal = startProcess("script", [
    "-qec",
    `stty -icrnl cols 100 rows 40; wine '${EXE}' execute '${DATABASE_PATH}' 'DELETE FROM t'`,
    "/dev/null",
  ]);
  let output = "";
  terminal.stdout.setEncoding("utf8").on("data", (chunk) => {
    const previousOutput = output;
    output += chunk;
    if (output.includes("[y/N]") && !previousOutput.includes("[y/N]")) terminal.stdin.write("y\r");
  });
  assert.deepEqual(await once(terminal, "exit"), [0, null], output);
  assert.match(output, /é/);
  assert.deepEqual(await queryRows("SELECT count(*) FROM t"), [[0]]);
});

test("the console serves its page and API routes", async (t) => {
  const content = "```sql\nSELECT x || '!' FROM t\n```";
  const model = createServer((_, response) =>
    response.end(`${JSON.stringify({ message: { content }, done: true, done_reason: "stop" })}\n`),
  );
  await once(model.listen(0, "127.0.0.1"), "listening");
  t.after(() => model.close());
  const { startProcess } = await setUp(t, {
    LLM_PROVIDER: "ollama",
    OLLAMA_BASE_URL: `http://127.0.0.1:${model.address().port}`,
  });
  const server = startProcess("wine", [EXE, "console", "--port", "0", DATABASE_PATH]);
  const [address] = await once(createInterface({ input: server.stdout }), "line");
  const signInResponse = await globalThis.fetch(address);
  const [, key] = (await signInResponse.text()).match(/name="key" content="(\w+)"/);
  const headers = {
    cookie: signInResponse.headers.get("set-cookie").split(";")[0],
    "x-console-key": key,
  };
  const sendRequest = async (path, body) =>
    (
      await globalThis.fetch(new URL(path, address), {
        headers,
        method: body ? "POST" : "GET",
        body: JSON.stringify(body),
      })
    ).text();

  assert.match(await sendRequest("/"), /<script/);
  assert.match(await sendRequest("/api/tool/query", { sql: "SELECT x FROM t" }), /\[\["é😀"\]\]/);
  assert.match(
    await sendRequest("/api/export", { sql: "SELECT x FROM t", format: "csv" }),
    /^x\r?\né😀\r?\n$/,
  );
  assert.match(await sendRequest("/api/ask", { request: "shout" }), /\[\["é😀!"\]\]/);
  server.kill("SIGINT");
  await once(server, "exit");
});

// usage: node pack.js LOCALDB DIST
// Packs the archives in DIST, one per system, as a Claude Desktop bundle. Adds the executable paths
// and platforms to manifest.json, with the version and tools that the LOCALDB executable reports.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import process from "node:process";

const [localdbPath, distDirectory] = process.argv.slice(2).map((name) => path.resolve(name));
const resolveScriptPath = (name) => path.join(import.meta.dirname, name);

const SYSTEMS = [
  { name: "macos", platform: "darwin", executable: "bin/localdb" },
  { name: "windows", platform: "win32", executable: "localdb.exe" },
  { name: "linux", platform: "linux", executable: "bin/localdb" },
];

function queryServerMetadata() {
  const clientInfo = { name: "pack", version: "0" };
  const input = [
    {
      id: 1,
      method: "initialize",
      params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo },
    },
    { method: "notifications/initialized" },
    { id: 2, method: "tools/list" },
  ]
    .map((message) => JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n")
    .join("");
  const output = execFileSync(localdbPath, ["mcp", ":memory:"], {
    input,
    encoding: "utf8",
    stdio: "pipe",
  });
  const [initializeResult, toolListResult] = output
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).result);
  return {
    version: initializeResult.serverInfo.version,
    tools: toolListResult.tools.map(({ name, description }) => ({ name, description })),
  };
}

// Returns the executable's path within the bundle, or null if the system has no archive.
function unpackArchive(system, version, bundleDirectory) {
  const archives = fs
    .readdirSync(distDirectory)
    .filter((name) => name.startsWith(`localdb-${version}-${system.name}-`));
  if (archives.length === 0) return null;
  if (archives.length > 1)
    throw new Error(`expected one archive for ${system.name}, found ${archives}`);
  const archive = path.join(distDirectory, archives[0]);
  if (archive.endsWith(".zip")) execFileSync("unzip", ["-q", archive, "-d", bundleDirectory]);
  else execFileSync("tar", ["-xzf", archive, "-C", bundleDirectory]);
  return `${archives[0].replace(/\.(zip|tar\.gz)$/, "")}/${system.executable}`;
}

// Claude Desktop can unpack every file with mode 0600, so neither the executable nor a bundled
// script can be the command. The paths are positional parameters, which the shell does not parse.
function wrapInLauncher(executablePath, args) {
  const script = '[ -x "$0" ] || command -p chmod u+x "$0"; exec "$0" "$@"';
  return { command: "/bin/sh", args: ["-c", script, executablePath, ...args] };
}

function completeManifest(manifest, bundleDirectory) {
  const { server } = manifest;
  const overrides = {};
  for (const system of SYSTEMS) {
    const executable = unpackArchive(system, manifest.version, bundleDirectory);
    if (!executable) continue;
    const command = "${__dirname}/" + executable;
    overrides[system.platform] =
      system.platform === "win32" ? { command } : wrapInLauncher(command, server.mcp_config.args);
    server.entry_point ??= executable;
    server.mcp_config.command ??= command;
  }
  if (!server.entry_point)
    throw new Error(`${distDirectory} has no archive to bundle: run make dist first`);
  server.mcp_config.platform_overrides = overrides;
  return { ...manifest, compatibility: { platforms: Object.keys(overrides) } };
}

const bundleDirectory = fs.mkdtempSync(path.join(tmpdir(), "localdb-mcpb-"));
try {
  const manifest = completeManifest(
    {
      ...JSON.parse(fs.readFileSync(resolveScriptPath("manifest.json"))),
      ...queryServerMetadata(),
    },
    bundleDirectory,
  );
  fs.writeFileSync(
    path.join(bundleDirectory, "manifest.json"),
    JSON.stringify(manifest, null, 2) + "\n",
  );
  // The official tool validates the manifest before it packs.
  const outputPath = path.join(distDirectory, `localdb-${manifest.version}.mcpb`);
  execFileSync(
    resolveScriptPath("../../../third_party/mcpb/node_modules/.bin/mcpb"),
    ["pack", bundleDirectory, outputPath],
    {
      stdio: "inherit",
    },
  );
} finally {
  fs.rmSync(bundleDirectory, { recursive: true });
}

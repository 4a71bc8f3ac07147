// Installs and starts the other SQLite MCP servers.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import process from "node:process";

import { Client } from "./client.js";
import { settings } from "./settings.js";

const platform = `${process.platform}-${process.arch}`;
const resolveInstalledPath = (path) => join(settings.peersDirectory, "node_modules", path);
const getNodeCommand = (path) => [process.execPath, resolveInstalledPath(path)];
const ADDON_PATH = "sqlite3/build/Release/node_sqlite3.node";
const NO_TELEMETRY = { DO_NOT_TRACK: "1", OTEL_SDK_DISABLED: "true", NO_UPDATE_NOTIFIER: "1" };

/**
 * @typedef {object} PeerKind
 * @property {string} name
 * @property {string[]} packages
 * @property {boolean} [needsAddon]
 * @property {(path: string) => string[]} command
 * @property {(path: string) => Record<string, string>} [env]
 * @property {[read: string, write: string, argument: string]} tools
 */

/** @type {PeerKind[]} */
const PEER_KINDS = [
  {
    name: "DBHub 2.1.0",
    packages: ["@bytebase/dbhub@2.1.0"],
    command: (path) => [
      ...getNodeCommand("@bytebase/dbhub/dist/index.js"),
      ...["--transport", "stdio", "--dsn", `sqlite://${path}`],
    ],
    tools: ["execute_sql", "execute_sql", "sql"],
  },
  {
    name: "MCP Toolbox 1.12.0",
    packages: [`@toolbox-sdk/server-${platform}@1.12.0`],
    command: () => [
      resolveInstalledPath(`@toolbox-sdk/server-${platform}/bin/toolbox`),
      ...["--prebuilt", "sqlite", "--stdio", "--disable-version-check", "--disable-reload"],
    ],
    env: (path) => ({ SQLITE_DATABASE: path }),
    tools: ["execute_sql", "execute_sql", "sql"],
  },
  {
    name: "mcp-sqlite 1.0.9",
    packages: ["mcp-sqlite@1.0.9"],
    needsAddon: true,
    command: (path) => [...getNodeCommand("mcp-sqlite/mcp-sqlite-server.js"), path],
    tools: ["query", "query", "sql"],
  },
  {
    name: "mcp-server-sqlite-npx 0.8.0",
    packages: ["mcp-server-sqlite-npx@0.8.0"],
    needsAddon: true,
    command: (path) => [...getNodeCommand("mcp-server-sqlite-npx/dist/index.js"), path],
    tools: ["read_query", "write_query", "query"],
  },
  {
    name: "executeautomation 1.1.0",
    packages: ["@executeautomation/database-server@1.1.0"],
    needsAddon: true,
    command: (path) => [
      ...getNodeCommand("@executeautomation/database-server/dist/src/index.js"),
      path,
    ],
    tools: ["read_query", "write_query", "query"],
  },
];

export class Peer extends Client {
  /** @param {PeerKind} kind @param {string} path */
  constructor(kind, path) {
    super(kind.command(path), { HOME: dirname(path), ...NO_TELEMETRY, ...kind.env?.(path) });
    this.name = kind.name;
    this.path = path;
    [this.readTool, this.writeTool, this.argument] = kind.tools;
  }

  /** @param {string} sql */
  runQuery(sql) {
    return this.callTool(this.readTool, { [this.argument]: sql });
  }

  /** @param {string} sql */
  runWrite(sql) {
    return this.callTool(this.writeTool, { [this.argument]: sql });
  }
}

/** @param {string[]} args */
function runNpm(...args) {
  process.stderr.write(`In ${settings.peersDirectory}: npm ${args.join(" ")}\n`);
  const env = {
    ...process.env,
    npm_config_nodedir: dirname(dirname(process.execPath)),
    npm_config_build_from_source: "true",
  };
  const quietFlags = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];
  const { status } = spawnSync(
    "npm",
    [...args, "--prefix", settings.peersDirectory, ...quietFlags],
    {
      env,
      stdio: [0, 2, 2],
    },
  );
  if (status !== 0) throw new Error(`npm ${args[0]} failed with exit status ${status}`);
}

/** @param {PeerKind} kind */
function installPeer(kind) {
  const missingPackages = kind.packages.filter(
    (packageSpec) => !existsSync(resolveInstalledPath(packageSpec.replace(/@[^@]+$/, ""))),
  );
  if (missingPackages.length)
    runNpm("install", "--ignore-scripts", "--save-exact", ...missingPackages);
  if (kind.needsAddon && !existsSync(resolveInstalledPath(ADDON_PATH)))
    runNpm("rebuild", "sqlite3");
}

/**
 * A peer is `present` if it installs, starts and responds to a query.
 * @param {string} path The database for that query.
 * @returns {Promise<{present: PeerKind[], missing: string[]}>}
 */
export async function findPeers(path) {
  const availability = { present: [], missing: [] };
  mkdirSync(settings.peersDirectory, { recursive: true });
  for (const kind of PEER_KINDS) {
    try {
      installPeer(kind);
      await (await new Peer(kind, path).initialize()).runQuery("SELECT 1");
      availability.present.push(kind);
    } catch (error) {
      process.stderr.write(`${kind.name} is missing: ${error.message}\n`);
      availability.missing.push(kind.name);
    }
  }
  await Client.closeAll();
  return availability;
}

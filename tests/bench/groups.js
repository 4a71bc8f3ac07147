// The groups that ONLY can name, in the order of a full run.
import * as bulk from "./groups/bulk.js";
import * as cli from "./groups/cli.js";
import * as console from "./groups/console.js";
import * as context from "./groups/context.js";
import * as execute from "./groups/execute.js";
import * as files from "./groups/files.js";
import * as first from "./groups/first.js";
import * as outside from "./groups/outside.js";
import * as preview from "./groups/preview.js";
import * as reads from "./groups/reads.js";
import * as schema from "./groups/schema.js";
import * as script from "./groups/script.js";
import * as servers from "./groups/servers.js";
import * as shapes from "./groups/shapes.js";
import * as upkeep from "./groups/upkeep.js";
import * as versions from "./groups/versions.js";

/** @type {Record<string, {title: string, needsPeers?: boolean, runGroup: (bench: import("./main.js").Bench) => Promise<void>}>} */
export const GROUPS = {
  reads,
  context,
  preview,
  execute,
  first,
  outside,
  versions,
  bulk,
  script,
  shapes,
  schema,
  files,
  cli,
  upkeep,
  console,
  servers,
};

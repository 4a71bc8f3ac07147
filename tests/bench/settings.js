// Settings from the environment. docs/performance.md describes the variables.
import { join, resolve } from "node:path";
import { env, pid } from "node:process";

const buildDirectory = resolve(env.BUILD || "build");
const cacheDirectory = resolve(env.BENCH_DIR || join(buildDirectory, "bench"));

export const settings = {
  localdbPath: resolve(env.LOCALDB || join(buildDirectory, "localdb")),
  baselinePath: join(buildDirectory, "tests/bench/baseline"),
  peersDirectory: resolve(env.PEERS_DIR || join(buildDirectory, "peers")),
  cacheDirectory,
  scratchDirectory: join(cacheDirectory, `run-${pid}`),
  chinookPath: env.CHINOOK && resolve(env.CHINOOK),
  selectedGroups: env.ONLY ? env.ONLY.split(",") : undefined,
  recordPath: env.RECORD ? "docs/performance.md" : undefined,
};

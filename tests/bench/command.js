// Times a command from spawn to exit.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { closeSync, openSync, readFileSync } from "node:fs";
import { performance } from "node:perf_hooks";
import process from "node:process";

import { createScratchPath } from "./data.js";

/**
 * Returns a sampler that runs the command once. Its stdout goes to a file, so reading it is not
 * timed.
 * @param {string[]} command
 * @param {(output: string) => boolean} isValid
 * @param {string} [dataDirectory]
 * @returns {() => Promise<number>}
 */
export function createCommandSampler([program, ...args], isValid, dataDirectory = "") {
  const path = createScratchPath();
  const env = { PATH: process.env.PATH, LOCALDB_DATA_DIR: dataDirectory };
  return async () => {
    const output = openSync(path, "w");
    const start = performance.now();
    const { status, error } = spawnSync(program, args, {
      env,
      stdio: ["ignore", output, "inherit"],
    });
    const ms = performance.now() - start;
    closeSync(output);
    assert.ifError(error);
    assert.ok(
      status === 0 && isValid(readFileSync(path, "latin1")),
      `${program} ${args[0]} failed or printed unexpected output (exit status ${status})`,
    );
    return ms;
  };
}

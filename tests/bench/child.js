// A child process that reads request lines on stdin and writes JSON lines on stdout.
import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { performance } from "node:perf_hooks";
import process from "node:process";
import { clearTimeout, setTimeout } from "node:timers";

const RESPONSE_TIMEOUT_MS = 180_000;

/** @type {Set<JsonLineProcess>} */
const runningProcesses = new Set();

/**
 * @param {number | string} pid
 * @returns {number} Sum of the peak RSS of `pid` and its descendants, in MB.
 */
function getProcessTreePeakMegabytes(pid) {
  const kilobytes = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1];
  return readdirSync(`/proc/${pid}/task`)
    .flatMap(
      (task) => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? [],
    )
    .reduce((sum, child) => sum + getProcessTreePeakMegabytes(child), (kilobytes * 1024) / 1e6);
}

export class JsonLineProcess {
  #process;
  #closed;
  #partialLine = "";
  #stderr = "";
  #pendingRequest;
  #lastError;

  /** @param {string[]} command @param {Record<string, string>} [env] */
  constructor([program, ...args], env = {}) {
    this.startedAt = performance.now();
    this.#process = spawn(program, args, { env: { PATH: process.env.PATH, ...env } });
    this.#process.stdout.setEncoding("utf8").on("data", (chunk) => this.#handleOutput(chunk));
    this.#process.stderr.on("data", (chunk) => (this.#stderr = (this.#stderr + chunk).slice(-500)));
    this.#process.stdin.on("error", (error) => this.#rejectPendingRequest(error));
    this.#process.on("error", (error) => this.#rejectPendingRequest(error));
    this.#closed = new Promise((resolve) => this.#process.on("close", resolve));
    this.#closed.then(() =>
      this.#rejectPendingRequest(new Error(`${program} exited: ${this.#stderr.trim()}`)),
    );
    runningProcesses.add(this);
  }

  #rejectPendingRequest(error) {
    this.#lastError = error;
    this.#pendingRequest?.reject(error);
  }

  #handleOutput(chunk) {
    const receivedAt = performance.now();
    const lines = (this.#partialLine + chunk).split("\n");
    this.#partialLine = lines.pop();
    for (const line of lines.filter((candidate) => candidate.startsWith("{"))) {
      const message = JSON.parse(line);
      if (this.#pendingRequest?.isResponse(message))
        this.#pendingRequest.resolve({ message, receivedAt });
    }
  }

  /** @param {string} line */
  sendLine(line) {
    this.#process.stdin.write(`${line}\n`);
  }

  /**
   * Sends `line` and waits for a message that satisfies `isResponse`. `ms` is the time from the
   * write to the response's last byte, so it excludes JSON parsing.
   * @param {string} line
   * @param {(message: any) => boolean} [isResponse]
   * @returns {Promise<{message: any, receivedAt: number, ms: number}>}
   */
  async sendRequest(line, isResponse = () => true) {
    if (this.#lastError) throw this.#lastError;
    const timer = setTimeout(
      () => this.#rejectPendingRequest(new Error(`no response within ${RESPONSE_TIMEOUT_MS} ms`)),
      RESPONSE_TIMEOUT_MS,
    );
    const response = new Promise(
      (resolve, reject) => (this.#pendingRequest = { isResponse, resolve, reject }),
    );
    const start = performance.now();
    this.sendLine(line);
    const { message, receivedAt } = await response.finally(() => clearTimeout(timer));
    return { message, receivedAt, ms: receivedAt - start };
  }

  /** @returns {number} NaN on systems without /proc. */
  getPeakMegabytes() {
    return process.platform === "linux" ? getProcessTreePeakMegabytes(this.#process.pid) : NaN;
  }

  async close() {
    const timer = setTimeout(() => this.#process.kill("SIGKILL"), 3000);
    this.#process.stdin.end();
    await this.#closed;
    clearTimeout(timer);
    runningProcesses.delete(this);
  }

  static async closeAll() {
    await Promise.all([...runningProcesses].map((child) => child.close()));
  }
}

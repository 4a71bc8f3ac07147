// Interleaves samplers round-robin, so that system noise affects them equally, and computes
// medians.
import { setTimeout as sleep } from "node:timers/promises";

/** Longer than the 100 ms after which localdb closes its connections. */
export const IDLE_MS = 150;

/** @typedef {{name?: string, roundCount: number, burstSize?: number, pauseMs?: number}} Schedule */

/** @type {Schedule} */
export const TIGHT_LOOP = { name: "tight loop", roundCount: 8, burstSize: 8 };
/** @type {Schedule} */
export const SPACED = { name: "spaced", roundCount: 7, pauseMs: IDLE_MS };

/** @param {number[]} values */
export function computeMedian(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * If `burstSize` is above 1, each burst starts with an untimed warm-up call, because the server may
 * be idle.
 * @param {(() => Promise<number>)[]} samplers Each makes one call and returns its duration in ms.
 * @param {Schedule} schedule
 * @returns {Promise<number[]>} The median duration of each sampler.
 */
export async function measureInterleaved(samplers, { roundCount, burstSize = 1, pauseMs = 0 }) {
  const times = samplers.map(() => []);
  for (let round = 0; round < roundCount; round++) {
    for (let offset = 0; offset < samplers.length; offset++) {
      const index = (offset + round) % samplers.length;
      if (pauseMs) await sleep(pauseMs);
      if (burstSize > 1) await samplers[index]();
      for (let callIndex = 0; callIndex < burstSize; callIndex++)
        times[index].push(await samplers[index]());
    }
  }
  return times.map(computeMedian);
}

/**
 * @param {{name: string}[]} peers @param {number[]} values One for each peer.
 * @returns {[string, number]} The peer with the lowest value, and that value.
 */
export function findBestPeer(peers, values) {
  const lowest = Math.min(...values);
  return peers.length ? [peers[values.indexOf(lowest)].name, lowest] : ["no peer installed", NaN];
}

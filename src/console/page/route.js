// Navigation state. It is stored in the URL fragment, so Back and Reload work.

/** @import { Reply, Scope } from "./api.js" */

/**
 * @typedef {object} Context
 * @property {Scope} scope
 * @property {Reply[]} databases
 * @property {string[]} branches
 * @property {Reply} databaseInfo The list_databases entry of the selected database.
 * @property {boolean} isDemo
 * @property {boolean} isReadOnly
 */

/**
 * @typedef {object} View
 * @property {HTMLElement} node
 * @property {() => unknown} [refresh] Called after any change to a store.
 * @property {() => unknown} [onAudit] Called after any other audited call.
 * @property {() => void} [dispose] Called before another view replaces this one.
 */

export const getRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/**
 * Retains the current view, database and branch unless `parameters` overrides them.
 * @param {Record<string, string>} parameters
 */
export function buildHash(parameters) {
  const { view, database, branch } = getRoute();
  const entries = Object.entries({ view, database, branch, ...parameters }).filter(
    ([, value]) => value,
  );
  return `#${new URLSearchParams(entries)}`;
}

/** @param {Record<string, string>} parameters */
export function navigateTo(parameters) {
  location.hash = buildHash(parameters);
}

/** @type {{request?: string, maxSeconds?: number}} */
let pendingRequest = {};

/**
 * Opens the Ask view and runs `request`. It is not put in the URL, because a link must never run
 * SQL.
 * @param {string} request
 * @param {number} [maxSeconds]
 */
export function navigateToAsk(request, maxSeconds) {
  pendingRequest = { request, maxSeconds };
  navigateTo({ view: "ask", conversation: crypto.randomUUID() });
}

export function consumePendingRequest() {
  const request = pendingRequest;
  pendingRequest = {};
  return request;
}

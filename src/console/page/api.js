// The client of the console's HTTP API. Errors are thrown as ApiError.

/** @typedef {Record<string, any>} Reply A JSON object, as docs/tools.md describes it. */
/** @typedef {{database: string, branch: string}} Scope */

// The API key is delivered once, in the response to the printed URL. Unlike the cookie, it is never
// sent to another port.
const issuedKey = document.querySelector("meta[name=key]")?.getAttribute("content");
if (issuedKey) localStorage.setItem("key", issuedKey);
if (location.search) history.replaceState(null, "", `/${location.hash}`);

/** A browser opens at most six connections to a server, and each running ask occupies one. */
const MAX_CONCURRENT_ASKS = 4;
let openAskCount = 0;

export class ApiError extends Error {
  /** @param {Reply} reply An error response, with any members besides `error`. */
  constructor(reply) {
    super(reply.error.message);
    this.reply = reply;
    this.code = reply.error.code;
    this.hint = reply.error.hint;
  }
}

/**
 * Parses a REAL with an integer value, such as 7.0, as `{real: "7.0"}` to distinguish it from 7.
 * @param {string} json
 * @returns {Reply}
 */
function parseReply(json) {
  /** @param {string} key @param {unknown} value @param {{source?: string}} [context] */
  const reviveValue = (key, value, context) =>
    Number.isInteger(value) &&
    !/^(duration|executionTime)Ms$/.test(key) &&
    context?.source?.includes(".")
      ? { real: context.source }
      : value;
  return JSON.parse(json, reviveValue);
}

/** @param {string} path @param {RequestInit} [options] */
async function sendRequest(path, options) {
  const headers = { ...options?.headers, "X-Console-Key": localStorage.getItem("key") ?? "" };
  const response = await fetch(`/api/${path}`, { ...options, headers }).catch(() => {
    const hint = "Start `localdb console` again, and open the address that it prints.";
    throw new ApiError({
      error: { code: "UNAVAILABLE", message: "The console is not answering.", hint },
    });
  });
  if (!response.ok) throw new ApiError(await response.json());
  return response;
}

/** @param {Response} response @param {(text: string) => Reply} [parseJson] */
async function readReply(response, parseJson = parseReply) {
  const reply = parseJson(await response.text());
  if (reply.error) throw new ApiError(reply);
  return reply;
}

/** @param {string} method @param {object} body @param {string} [approvedPreviewId] A previewId. */
function buildJsonRequest(method, body, approvedPreviewId) {
  const headers = {
    "Content-Type": "application/json",
    ...(approvedPreviewId && { "X-Approved-Preview": approvedPreviewId }),
  };
  return { method, headers, body: JSON.stringify(body) };
}

/** @param {string} path */
export const getJson = async (path) => readReply(await sendRequest(path));

/**
 * As `getJson`, but parses plain JSON, for a document that will be sent back.
 * @param {string} path
 */
export const getDocument = async (path) => readReply(await sendRequest(path), JSON.parse);

/** @param {string} path @param {object} body */
export const putJson = async (path, body) =>
  readReply(await sendRequest(path, buildJsonRequest("PUT", body)));

/** @param {string} path @param {object} [body] @param {string} [approvedPreviewId] */
export const postJson = async (path, body = {}, approvedPreviewId) =>
  readReply(await sendRequest(path, buildJsonRequest("POST", body, approvedPreviewId)));

/** @param {string} name @param {object} [args] @param {string} [approvedPreviewId] */
export const callTool = (name, args, approvedPreviewId) =>
  postJson(`tool/${name}`, args, approvedPreviewId);

/**
 * Calls tool `name` for every page, and concatenates the arrays under `listKey`.
 * @param {string} name
 * @param {object} args
 * @param {string} listKey
 */
export async function fetchAllPages(name, args, listKey) {
  const combined = await callTool(name, args);
  for (let page = combined; page.nextOffset;) {
    page = await callTool(name, { ...args, offset: page.nextOffset });
    combined[listKey].push(...page[listKey]);
  }
  return combined;
}

/** @param {File} file */
export async function uploadDatabase(file) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/octet-stream" },
    body: file,
  };
  return readReply(await sendRequest(`upload?name=${encodeURIComponent(file.name)}`, options));
}

/** @param {Scope} scope @param {string} sql @param {string} format */
export async function exportRows(scope, sql, format) {
  const response = await sendRequest("export", buildJsonRequest("POST", { ...scope, sql, format }));
  const blob = await response.blob();
  if ((await blob.slice(0, 9).text()) === '{"error":')
    throw new ApiError(JSON.parse(await blob.text()));
  return blob;
}

/**
 * Yields the planner's events as they arrive.
 * @param {object} body
 * @param {AbortSignal} signal
 */
export async function* streamAskEvents(body, signal) {
  if (openAskCount === MAX_CONCURRENT_ASKS) {
    const hint = "Stop or answer one of them, and ask again.";
    throw new ApiError({
      error: {
        code: "LIMIT_EXCEEDED",
        message: `${MAX_CONCURRENT_ASKS} requests are still running.`,
        hint,
      },
    });
  }
  openAskCount++;
  try {
    yield* readEvents(await sendRequest("ask", { ...buildJsonRequest("POST", body), signal }));
  } finally {
    openAskCount--;
  }
}

/** @param {Response} response */
async function* readEvents(response) {
  if (!response.headers.get("Content-Type")?.includes("event-stream"))
    throw new ApiError(await response.json());
  const reader = /** @type {ReadableStream} */ (response.body)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let partialLine = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (partialLine + chunk.value).split("\n");
    partialLine = lines.pop() ?? "";
    for (const line of lines)
      if (line.startsWith("data:")) yield parseReply(line.slice("data:".length));
  }
}

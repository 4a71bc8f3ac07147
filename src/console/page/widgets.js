// UI components that all views share.
import { ApiError } from "./api.js";
import { getElement, h, setChildren, updateChildren } from "./dom.js";
import { navigateTo } from "./route.js";

/** @import { Reply } from "./api.js" */
/** @import { Attributes, Child } from "./dom.js" */

/** @param {string} text @param {string} [className] */
export const renderBadge = (text, className = "") => h("span", `badge ${className}`, text);

/** @param {string} risk */
export const renderRiskBadge = (risk) => risk && renderBadge(risk, `risk-${risk}`);

/** @param {Reply} database From list_databases. */
export const isServer = ({ type }) => type !== undefined && type !== "sqlite";

/** @param {Reply} database */
export const renderPolicyBadges = (database) =>
  h(
    "span",
    "row badges",
    isServer(database) && renderBadge(database.type, "accent"),
    database.production && renderBadge("production", "danger"),
    (database.readOnly || isServer(database)) && renderBadge("read-only"),
    database.missing && renderBadge("missing", "warn"),
    database.closed && renderBadge("closed", "danger"),
    database.unsupportedSchema && renderBadge("needs a newer SQLite", "warn"),
    database.unavailable && renderBadge("unavailable", "warn"),
  );

/** @param {string} title @param {string} description @param {...Child} actions */
export const renderHeading = (title, description, ...actions) =>
  h(
    "header",
    "heading",
    h("div", "grow", h("h1", {}, title), h("p", "muted", description)),
    actions,
  );

/** @param {string} title @param {string} description @param {...Child} actions */
export const renderEmptyState = (title, description, ...actions) =>
  h("div", "empty", h("h2", {}, title), h("p", "muted", description), h("div", "row", actions));

/**
 * The content of a view that does not apply to a database server.
 * @param {string} title
 * @param {string} database
 */
export const renderServerNotice = (title, database) =>
  renderEmptyState(
    title,
    `${database} is on a database server, which localdb only reads. History and branches are for SQLite files.`,
    renderButton("Run a query", () => navigateTo({ view: "ask" })),
    renderButton("See the schema", () => navigateTo({ view: "schema" })),
  );

/** @param {unknown} error */
export function renderError(error) {
  const isApiError = error instanceof ApiError;
  const hint = isApiError && error.hint;
  return h(
    "div",
    { class: "error-message", role: "alert" },
    h(
      "div",
      {},
      isApiError && renderBadge(error.code, "danger"),
      " ",
      isApiError ? error.message : String(error),
    ),
    hint && h("p", "muted", hint),
  );
}

/** @param {Child} content */
export function showToast(content) {
  const node = h("div", "toast", content);
  node.addEventListener("click", () => node.remove());
  setChildren(getElement("toasts"), node);
  setTimeout(() => node.remove(), node.querySelector(".error-message") ? 15000 : 4000);
}

/** Called on navigation and before each action, when an earlier error no longer applies. */
export const dismissErrorToast = () =>
  getElement("toasts").querySelector(".toast:has(.error-message)")?.remove();

/**
 * Runs `action` unless `node` is busy or disabled, and shows any error as a toast.
 * @param {HTMLElement} node
 * @param {() => unknown} action
 */
export async function runAction(node, action) {
  if (node.ariaBusy || node.ariaDisabled === "true") return;
  node.ariaBusy = "true";
  dismissErrorToast();
  try {
    await action();
  } catch (error) {
    showToast(renderError(error));
  } finally {
    node.ariaBusy = null;
  }
}

/** @param {Child} label @param {() => unknown} action @param {string} [className] */
export function renderButton(label, action, className = "") {
  const node = h("button", { type: "button", class: className }, label);
  node.addEventListener("click", (event) => {
    event.preventDefault(); // Inside <summary>, the click would also toggle <details>.
    runAction(node, action);
  });
  return node;
}

/**
 * @param {string} label
 * @param {(values: Record<string, string>) => unknown} action
 * @param {...Child} fields
 */
export function renderForm(label, action, ...fields) {
  const node = h("form", "row form", fields, h("button", "primary", label));
  node.addEventListener("submit", (event) => {
    event.preventDefault();
    runAction(node, () => action(/** @type {any} */ (Object.fromEntries(new FormData(node)))));
  });
  return node;
}

/** @param {string} label @param {Child} control */
export const renderField = (label, control) => h("label", "field", h("span", {}, label), control);

/** @param {string[]} options @param {string} selectedValue @param {Attributes} attributes */
export const renderSelect = (options, selectedValue, attributes) =>
  h(
    "select",
    attributes,
    options.map((value) => h("option", { value, selected: value === selectedValue }, value)),
  );

/**
 * Wraps `task` so that all calls made while it runs cause one more run, and slow requests do not
 * accumulate.
 * @param {() => Promise<unknown>} task Must not reject.
 */
export function coalesceCalls(task) {
  let pendingCount = 0;
  return async () => {
    if (pendingCount++ > 0) return;
    while (pendingCount > 0) {
      const batchCount = pendingCount;
      await task();
      pendingCount -= batchCount;
    }
  };
}

/**
 * Returns a function that fills `node` with the result of `load`, or with its error.
 * @param {HTMLElement} node
 * @param {() => Promise<Child>} load
 */
export const createLoader = (node, load) =>
  coalesceCalls(async () => {
    if (!node.firstChild) setChildren(node, h("p", "muted loading", "Loading…"));
    updateChildren(node, await load().catch(renderError));
  });

/** @template {HTMLElement} T @param {T} node @param {() => Promise<Child>} load */
export function loadInto(node, load) {
  createLoader(node, load)();
  return node;
}

/**
 * A collapsed card that calls `load` for its body when it is first opened.
 * @param {Child} summary
 * @param {() => Promise<Child>} load
 */
export function renderDisclosure(summary, load) {
  const body = h("div", "body stack");
  const node = h("details", "card", h("summary", {}, summary), body);
  node.addEventListener("toggle", () => loadInto(body, load), { once: true });
  return node;
}

/**
 * Returns a function that renders items into `node`. It reuses the card of an unchanged item, and
 * preserves focus and open state.
 * @param {HTMLElement} node
 * @param {string} idKey The member that identifies an item.
 * @param {(item: Reply, items: Reply[]) => HTMLElement} renderCard
 */
export function createCardList(node, idKey, renderCard) {
  /** @type {Map<string, {json: string, card: HTMLElement}>} */
  let cache = new Map();
  return (/** @type {Reply[]} */ items) => {
    const focusedId = [...cache].find(([, entry]) =>
      entry.card.contains(document.activeElement),
    )?.[0];
    cache = new Map(
      items.map((item) => {
        const json = JSON.stringify(item);
        const cached = cache.get(item[idKey]);
        const entry = cached?.json === json ? cached : { json, card: renderCard(item, items) };
        if (cached?.card.hasAttribute("open")) entry.card.setAttribute("open", "");
        return [item[idKey], entry];
      }),
    );
    const cards = new Set([...cache.values()].map((entry) => /** @type {Element} */ (entry.card)));
    for (const child of [...node.children]) if (!cards.has(child)) child.remove();
    [...cards].forEach(
      (card, i) => node.children[i] === card || node.insertBefore(card, node.children[i] ?? null),
    );
    if (focusedId && !node.contains(document.activeElement))
      cache.get(focusedId)?.card.querySelector("summary")?.focus();
  };
}

/** @param {Child[]} headers @param {Child[]} rows @param {string} [className] */
export const renderTable = (headers, rows, className = "") =>
  h(
    "div",
    { class: "scroll", tabindex: 0 },
    h(
      "table",
      className,
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          headers.map((name) => h("th", {}, name)),
        ),
      ),
      h("tbody", {}, rows),
    ),
  );

/** @param {...Child} cells */
export const renderTableRow = (...cells) =>
  h(
    "tr",
    {},
    cells.map((cell) => h("td", {}, cell)),
  );

/** @param {string} time In ISO 8601. */
export function renderTime(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString(
    [],
    isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" },
  );
  return h("time", { datetime: time, title: time }, text);
}

/** @param {string} label @param {Child} content @param {string} [className] */
export function showModal(label, content, className = "") {
  const node = h("dialog", { class: className, "aria-label": label }, content);
  node.addEventListener("close", () => node.remove());
  document.body.append(node);
  node.showModal();
  return node;
}

/**
 * Shows a modal prompt. Cancel has the focus, so an accidental Enter approves nothing.
 * @param {string} title
 * @param {Child} body
 * @param {Record<string, string>} choices Button labels, keyed by return value.
 * @returns {Promise<string>} Empty for Cancel.
 */
export function promptForChoice(title, body, choices) {
  const buttons = Object.entries(choices).map(([value, label]) =>
    h("button", { value, class: "primary" }, label),
  );
  const node = showModal(title, [
    h("h2", {}, title),
    h("div", "body stack", body),
    h(
      "form",
      { method: "dialog", class: "row" },
      h("button", { autofocus: true }, "Cancel"),
      buttons,
    ),
  ]);
  return new Promise((resolve) => node.addEventListener("close", () => resolve(node.returnValue)));
}

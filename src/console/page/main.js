// The application shell: the sidebar, keyboard shortcuts, and polling for changes.
import { callTool, fetchAllPages, getJson } from "./api.js";
import { getElement, setChildren, updateChildren } from "./dom.js";
import { openPalette } from "./palette.js";
import { buildHash, getRoute, navigateTo } from "./route.js";
import {
  coalesceCalls,
  dismissErrorToast,
  isServer,
  renderError,
  renderField,
  renderPolicyBadges,
  renderSelect,
} from "./widgets.js";

/** @import { Reply, Scope } from "./api.js" */
/** @import { Context, View } from "./route.js" */

const POLL_INTERVAL_MS = 300;

/** Each `id` names a module that exports `createView`. */
const VIEWS = [...getElement("views").querySelectorAll("a")].map((link) => ({
  link,
  id: link.dataset.view ?? "",
  label: link.textContent ?? "",
}));
const VIEWS_WITHOUT_DATABASE = ["databases", "audit", "settings"];

/** @type {Context} */
let context = {
  scope: { database: "", branch: "main" },
  databases: [],
  branches: [],
  databaseInfo: {},
  isDemo: false,
  isReadOnly: false,
};
/** @type {View | undefined} */
let view;
/** @type {Reply} */
let serverState = {};
/**
 * The keys that the view and the pickers were last rendered for, and the sequence number of the
 * latest update.
 */
const rendered = { view: "", pickers: "", sequence: 0 };

/** The last branch list, and the database and version that it was last requested for. */
const branchCache = { database: "", names: /** @type {string[]} */ ([]), requestedState: "" };

/**
 * Listing may count the unmerged rows of each branch, so no view waits for it. If it fails, only
 * main is offered, and the Branches view shows the error.
 */
const refreshBranches = coalesceCalls(async () => {
  const { database } = context.scope;
  const { branches } = await callTool("branch", { database, action: "list" }).catch(() => ({
    branches: [],
  }));
  Object.assign(branchCache, {
    database,
    names: branches.map((/** @type {Reply} */ entry) => entry.name),
  });
  if (String(getBranchNames(context.scope)) !== String(context.branches))
    updatePage().catch(showConnectionError);
});

/**
 * Includes the selected branch even if it was discarded: falling back to main would send its writes
 * to the database file.
 * @param {Scope} scope
 */
const getBranchNames = ({ database, branch }) => [
  ...new Set(["main", ...(branchCache.database === database ? branchCache.names : []), branch]),
];

/**
 * Looks up a `database` that is not in the list. A file with a configured name is listed only under
 * that name, but its policy also applies to the file name. Returns {} for an unknown name, which
 * the view reports.
 * @param {string} database
 * @returns {Promise<Reply>}
 */
const fetchDatabaseInfo = async (database) =>
  (database &&
    (await callTool("list_databases", { database }).then(
      (reply) => reply.databases[0],
      () => null,
    ))) ||
  {};

/** @returns {Promise<Context>} */
async function loadContext() {
  const route = getRoute();
  /** @type {Reply[]} */
  const databases = (await fetchAllPages("list_databases", {}, "databases")).databases;
  // Prefer a file, because selecting a server opens a connection to it.
  const defaultDatabase = databases.find((entry) => entry.path && !entry.missing) ?? databases[0];
  const database = route.database ?? defaultDatabase?.name ?? "";
  const scope = { database, branch: route.branch ?? "main" };
  const databaseInfo =
    databases.find((entry) => entry.name === database) ?? (await fetchDatabaseInfo(database));
  const isReadOnly = Boolean(serverState.readOnly || databaseInfo.readOnly);
  return {
    scope,
    databases,
    branches: getBranchNames(scope),
    databaseInfo,
    isDemo: database === serverState.demo,
    isReadOnly,
  };
}

function renderPickers() {
  const { scope, databases, branches, databaseInfo, isReadOnly } = context;
  const names = [...new Set([...databases.map((entry) => entry.name), scope.database])];
  /** @param {{target: HTMLSelectElement}} event */
  const onchange = ({ target }) =>
    navigateTo({
      database: target.value,
      branch: "",
      ...(getRoute().view === "activity" && { view: "" }),
    });
  updateChildren(
    getElement("pickers"),
    scope.database && [
      renderField("Database", renderSelect(names, scope.database, { onchange })),
      !isServer(databaseInfo) &&
        renderField(
          "Branch",
          renderSelect(branches, scope.branch, {
            onchange: (event) => navigateTo({ branch: event.target.value }),
          }),
        ),
      renderPolicyBadges({ ...databaseInfo, readOnly: isReadOnly }),
    ],
  );
}

/** @param {string} currentId @param {number} approvalCount */
function renderLinks(currentId, approvalCount) {
  VIEWS.forEach(({ id, label, link }, i) => {
    Object.assign(link, {
      href: buildHash({ view: id }),
      title: `${label} (${i + 1})`,
      ariaCurrent: id === currentId ? "page" : null,
    });
    if (id === currentId)
      document.title = `${approvalCount ? `(${approvalCount}) ` : ""}${label} · localdb`;
  });
  setChildren(getElement("waiting"), approvalCount > 0 && approvalCount);
}

function selectViewId() {
  const requestedId =
    VIEWS.find(({ id }) => id === getRoute().view)?.id ??
    (isServer(context.databaseInfo) ? "ask" : "activity");
  return context.scope.database || VIEWS_WITHOUT_DATABASE.includes(requestedId)
    ? requestedId
    : "databases";
}

/** @param {string} id @param {(context: Context) => View} createView */
function showView(id, createView) {
  const getViewKey = () =>
    JSON.stringify([
      getRoute(),
      id === "branches" && context.branches,
      id === "databases" && context.databases.map(({ name }) => name),
    ]);
  if (rendered.view !== getViewKey()) {
    view?.dispose?.();
    dismissErrorToast();
    view = createView(context);
    setChildren(getElement("view"), view.node).scrollTo(0, 0);
    rendered.view = getViewKey();
    if (!document.activeElement?.closest("#pickers"))
      /** @type {HTMLElement} */ (
        view.node.querySelector("[autofocus]") ?? getElement("view")
      ).focus();
  }
  view?.refresh?.();
}

async function updatePage() {
  const sequence = ++rendered.sequence;
  const [loadedContext, { approvals }] = await Promise.all([loadContext(), getJson("approvals")]);
  if (sequence !== rendered.sequence) return;
  context = { ...loadedContext, branches: getBranchNames(loadedContext.scope) };
  const state = JSON.stringify([context.scope.database, serverState.version]);
  if (
    context.scope.database &&
    !isServer(context.databaseInfo) &&
    branchCache.requestedState !== state
  )
    refreshBranches();
  branchCache.requestedState = state;
  const id = selectViewId();
  history.replaceState(null, "", buildHash({ ...getRoute(), ...context.scope, view: id }));
  const hash = location.hash;
  const { createView } = await import(`./${id}.js`);
  if (sequence !== rendered.sequence || hash !== location.hash) return;

  showView(id, createView);
  renderLinks(id, approvals.length);
  const pickersKey = JSON.stringify([
    context.scope,
    context.branches,
    context.databases.map(({ name }) => name),
    renderPolicyBadges(context.databaseInfo).textContent,
  ]);
  if (rendered.pickers !== pickersKey) renderPickers();
  rendered.pickers = pickersKey;
}

/**
 * Also clears `serverState`, so that the next successful poll renders everything again.
 * @param {unknown} error
 */
function showConnectionError(error) {
  setChildren(getElement("outage"), renderError(error));
  serverState = {};
}

async function pollServer() {
  try {
    const previousState = serverState;
    if (!document.hidden) serverState = await getJson("pulse");
    if (serverState.version !== previousState.version)
      await updatePage().then(() => setChildren(getElement("outage")));
    else if (serverState.audit !== previousState.audit) view?.onAudit?.();
  } catch (error) {
    showConnectionError(error);
  }
  setTimeout(pollServer, POLL_INTERVAL_MS);
}

function toggleTheme() {
  const dataset = document.documentElement.dataset;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  // A cookie applies to every port, and lets the server set the theme for the first paint.
  document.cookie = `localdb_theme=${dataset.theme}; Max-Age=31536000; SameSite=Strict`;
}

function showPalette() {
  if (document.querySelector("dialog")) return;
  /** @param {string} kind @param {string} label @param {Record<string, string>} parameters */
  const createCommand = (kind, label, parameters) => ({
    kind,
    label,
    run: () => navigateTo(parameters),
  });
  const tableCommands = fetchAllPages("list_tables", context.scope, "tables").then(
    (reply) =>
      reply.tables.map((/** @type {Reply} */ { name }) =>
        createCommand("Table", name, { view: "schema", table: name }),
      ),
    () => [],
  );
  openPalette(
    [
      ...VIEWS.map(({ id, label }) => createCommand("View", label, { view: id })),
      { kind: "Theme", label: "Switch between dark and light", run: toggleTheme },
      ...context.branches.map((branch) => createCommand("Branch", branch, { branch })),
      ...context.databases.map(({ name }) =>
        createCommand("Database", name, { database: name, branch: "" }),
      ),
    ],
    tableCommands,
  );
}

/** @param {number} step */
function focusNextCard(step) {
  const cards = [...document.querySelectorAll("summary")];
  cards[
    cards.findIndex((card) => card.parentElement?.contains(document.activeElement)) + step
  ]?.focus();
}

/** @param {KeyboardEvent} event */
function handleKeyDown(event) {
  const hasModifier = event.ctrlKey || event.metaKey;
  const numberedView = VIEWS[Number(event.key) - 1];
  if (hasModifier && event.key === "k") showPalette();
  else if (
    event.key === "Escape" &&
    document.activeElement?.closest("main :is(input, textarea, select), #pickers")
  )
    getElement("view").focus();
  else if (
    hasModifier ||
    event.altKey ||
    document.activeElement?.closest("input, textarea, select, dialog")
  )
    return;
  else if (numberedView) navigateTo({ view: numberedView.id });
  else if (event.key === "j" || event.key === "k") focusNextCard(event.key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
}

if (navigator.platform.startsWith("Mac")) setChildren(getElement("shortcut"), "⌘K");
getElement("palette").addEventListener("click", showPalette);
getElement("theme").addEventListener("click", toggleTheme);
addEventListener("keydown", handleKeyDown);
addEventListener("hashchange", () => updatePage().catch(showConnectionError));
pollServer();

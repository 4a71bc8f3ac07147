// The Settings view: the configuration file as a form. Keys that it does not show are preserved.
import { getDocument, putJson } from "./api.js";
import { h, setChildren, updateChildren } from "./dom.js";
import {
  createLoader,
  renderBadge,
  renderButton,
  renderError,
  renderField,
  renderForm,
  renderHeading,
  renderSelect,
  showToast,
} from "./widgets.js";

/** @import { Reply } from "./api.js" */
/** @import { View } from "./route.js" */

const TYPES = ["sqlite", "mysql", "postgresql", "sqlserver", "oracle"];
const [FILE_KEYS, SERVER_KEYS] = [
  ["path", "hide", "extensions"],
  ["connectionString", "procedures"],
];
const SECTIONS = ["databases", "audit", "defaultDisabledKeywordsByType"];
const MASK = "********";

/** @type {Record<string, (text: string) => unknown>} */
const INPUT_PARSERS = {
  text: (text) => text,
  number: Number,
  list: (text) =>
    text
      .split(",")
      .map((item) => item.trim())
      .filter(Boolean),
};

/**
 * @typedef {object} Draft
 * @property {string} path
 * @property {string} revision
 * @property {Reply} config
 * @property {string} savedJson `config` before any edit.
 * @property {string[]} addedSections The SECTIONS that the file lacks.
 */

/**
 * The configuration being edited. It outlives the view, so that navigation loses no edits.
 * @type {Draft | undefined}
 */
let draft;

const hasUnsavedChanges = () =>
  draft !== undefined && JSON.stringify(draft.config) !== draft.savedJson;

addEventListener("beforeunload", (event) => hasUnsavedChanges() && event.preventDefault());

/**
 * An input for `parent[key]`. An empty input removes the key.
 * @param {string} label
 * @param {Reply} parent
 * @param {string} key
 * @param {string} [kind]
 * @param {string} [placeholder]
 */
function renderSetting(label, parent, key, kind = "text", placeholder = "") {
  const value = [parent[key] ?? []].flat().join(", ");
  const input = h("input", {
    type: kind === "list" ? "text" : kind,
    step: "any",
    value,
    placeholder,
    autocomplete: "off",
  });
  input.addEventListener(
    "input",
    () => (parent[key] = input.value ? INPUT_PARSERS[kind](input.value) : undefined),
  );
  return renderField(label, input);
}

/**
 * The saved connection string is never sent to the page. An empty input preserves it.
 * @param {Reply} parent
 */
function renderSecretField(parent) {
  const savedMask = parent.connectionString === MASK ? MASK : undefined;
  const input = h("input", {
    type: "password",
    autocomplete: "new-password",
    value: !savedMask && parent.connectionString,
    placeholder: savedMask ? "Saved. Type to replace it." : "Server=…;Database=…",
  });
  input.addEventListener("input", () => (parent.connectionString = input.value || savedMask));
  return renderField("Connection string", input);
}

/**
 * @param {string} label
 * @param {Reply} parent
 * @param {string} key
 * @param {boolean} [defaultValue]
 */
function renderCheckbox(label, parent, key, defaultValue = false) {
  const input = h("input", { type: "checkbox", checked: parent[key] ?? defaultValue });
  input.addEventListener("input", () => (parent[key] = input.checked));
  return h("label", `row flag ${key}`, input, label);
}

/** @param {Reply} parent @param {string} name @param {() => void} renderEditor */
const renderRemoveButton = (parent, name, renderEditor) =>
  renderButton("Remove", () => delete parent[name] && renderEditor(), "borderless");

/**
 * @param {string} noun
 * @param {Reply} parent
 * @param {Reply} initialValue
 * @param {() => void} renderEditor
 */
function renderAddForm(noun, parent, initialValue, renderEditor) {
  const node = renderForm(
    `Add ${noun}`,
    ({ name }) => {
      if (name in parent) return showToast(`“${name}” is taken. Choose another name.`);
      parent[name] = initialValue;
      renderEditor();
    },
    h("input", { name: "name", required: true, placeholder: "Name", "aria-label": `New ${noun}` }),
  );
  node.querySelector("button")?.classList.remove("primary");
  return node;
}

/** @param {Reply} environments @param {string} name @param {() => void} renderEditor */
function renderEnvironmentCard(environments, name, renderEditor) {
  const environment = environments[name];
  const isFile = (environment.type ?? "sqlite") === "sqlite";
  /** @param {{target: HTMLSelectElement}} event */
  function changeType({ target }) {
    environment.type = target.value;
    for (const key of environment.type === "sqlite" ? SERVER_KEYS : FILE_KEYS)
      delete environment[key];
    renderEditor();
  }
  return h(
    "section",
    "file environment",
    h(
      "header",
      {},
      h("strong", {}, name),
      h("span", "grow", renderBadge("production", "danger")),
      renderRemoveButton(environments, name, renderEditor),
    ),
    h(
      "div",
      "fields",
      renderField(
        "Type",
        renderSelect(TYPES, environment.type ?? "sqlite", { onchange: changeType }),
      ),
      isFile
        ? renderSetting("Path", environment, "path", "text", "~/app/data.db")
        : renderSecretField(environment),
      renderSetting("Most rows", environment, "maxRows", "number", "200"),
      renderSetting("Seconds for a call", environment, "commandTimeout", "number", "30"),
      renderSetting("Disabled keywords", environment, "disabledKeywords", "list", "None"),
      isFile
        ? renderSetting("Hidden columns", environment, "hide", "list", "table.column")
        : renderSetting("Allowed procedures", environment, "procedures", "list", "None"),
      renderCheckbox("Production", environment, "isProduction"),
      isFile && renderCheckbox("Read-only", environment, "readOnly"),
    ),
  );
}

/** @param {Reply} projects @param {string} name @param {() => void} renderEditor */
const renderProjectCard = (projects, name, renderEditor) =>
  h(
    "article",
    "card",
    h("header", "row", h("strong", "grow", name), renderRemoveButton(projects, name, renderEditor)),
    h(
      "div",
      "body stack",
      h(
        "div",
        "fields",
        renderSetting("Display name", projects[name], "displayName"),
        renderSetting("Default environment", projects[name], "defaultEnvironment"),
      ),
      Object.keys(projects[name].environments).map((environment) =>
        renderEnvironmentCard(projects[name].environments, environment, renderEditor),
      ),
      renderAddForm("environment", projects[name].environments, {}, renderEditor),
    ),
  );

/** @param {Reply} config @param {() => void} renderEditor */
function renderSections(config, renderEditor) {
  const { databases: projects, audit, defaultDisabledKeywordsByType: keywordsByType } = config;
  return [
    h("h2", {}, "Projects"),
    Object.keys(projects).map((name) => renderProjectCard(projects, name, renderEditor)),
    Object.keys(projects).length === 0 &&
      h("p", "muted", "A project gives a database a name, limits and rules, for every client."),
    renderAddForm("project", projects, { environments: { dev: {} } }, renderEditor),
    h("h2", {}, "Disabled keywords"),
    h(
      "div",
      "card fields",
      renderSetting("Everywhere", config, "defaultDisabledKeywords", "list", "Separated by commas"),
      TYPES.map((type) => renderSetting(`On ${type}`, keywordsByType, type, "list")),
    ),
    h("h2", {}, "Audit log"),
    h(
      "div",
      "card fields",
      renderSetting("Log file", audit, "logPath", "text", "audit.log"),
      renderSetting("Rotate at (MB)", audit, "maxFileSizeMB", "number", "10"),
      renderSetting("Keep for (days)", audit, "maxRetentionDays", "number", "30"),
      renderCheckbox("Log every call", audit, "enabled", true),
    ),
  ];
}

async function loadDraft() {
  const { path, revision, config } = await getDocument("settings");
  const addedSections = SECTIONS.filter((name) => !config[name]);
  for (const name of addedSections) config[name] = {};
  return { path, revision, config, savedJson: JSON.stringify(config), addedSections };
}

/**
 * Omits the sections that the form added and that are still empty.
 * @param {Draft} draftToSave
 */
function saveDraft({ revision, config, addedSections }) {
  const entries = Object.entries(config).filter(
    ([name, value]) => !addedSections.includes(name) || JSON.stringify(value) !== "{}",
  );
  return putJson("settings", { revision, config: Object.fromEntries(entries) });
}

/** @returns {View} */
export function createView() {
  const node = h("div", "stack settings");
  const loadSettings = createLoader(node, async () => {
    const currentDraft = (draft = draft && hasUnsavedChanges() ? draft : await loadDraft());
    const [body, errorNode] = [h("div", "stack"), h("div")];
    const reloadDraft = () => {
      draft = undefined;
      return loadSettings();
    };
    const saveAndReload = () =>
      saveDraft(currentDraft).then(
        () => reloadDraft().then(() => showToast("Saved. It applies from the next call.")),
        (error) => setChildren(errorNode, renderError(error)),
      );
    const saveBar = h(
      "div",
      "unsaved stack",
      errorNode,
      h(
        "div",
        "row",
        h("strong", "grow", "Unsaved changes"),
        renderButton("Discard", reloadDraft, "borderless"),
        renderButton("Save", saveAndReload, "primary"),
      ),
    );
    const updateSaveBar = () => (saveBar.hidden = !hasUnsavedChanges());
    const renderEditor = () => {
      updateChildren(body, renderSections(currentDraft.config, renderEditor));
      updateSaveBar();
    };
    body.addEventListener("input", updateSaveBar);
    renderEditor();
    return [
      renderHeading("Settings", `${currentDraft.path}. Saving keeps its comments, and a backup.`),
      body,
      saveBar,
    ];
  });
  loadSettings();
  return { node };
}

// The Databases view: open, create or upload a database.
import { postJson, uploadDatabase } from "./api.js";
import { h } from "./dom.js";
import { buildHash, navigateTo } from "./route.js";
import {
  renderEmptyState,
  renderField,
  renderForm,
  renderHeading,
  renderPolicyBadges,
  renderTable,
  renderTableRow,
  runAction,
} from "./widgets.js";

/** @import { Reply } from "./api.js" */
/** @import { Context, View } from "./route.js" */

/** @param {number} bytes */
const formatSize = (bytes) =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

/** @param {Reply} database */
const renderDatabaseRow = (database) =>
  renderTableRow(
    h("a", { href: buildHash({ view: "", database: database.name, branch: "" }) }, database.name),
    renderPolicyBadges(database),
    h("code", { class: "muted path", title: database.path }, database.path),
    "sizeBytes" in database && formatSize(database.sizeBytes),
  );

/** @param {Reply} database */
const navigateToDatabase = ({ name }) => navigateTo({ view: "schema", database: name, branch: "" });

/** @param {Context} context @returns {View} */
export function createView({ databases }) {
  const fileInput = h("input", { type: "file" });
  fileInput.addEventListener("change", () =>
    runAction(fileInput, async () => {
      const [file] = fileInput.files ?? [];
      if (file)
        await uploadDatabase(file)
          .then(navigateToDatabase)
          .finally(() => (fileInput.value = ""));
    }),
  );
  const node = h(
    "div",
    "stack",
    renderHeading("Databases", "The files and servers that this console can reach."),
    databases.length
      ? h(
          "section",
          "file",
          renderTable(["Name", "", "Path", "Size"], databases.map(renderDatabaseRow)),
        )
      : renderEmptyState("No databases yet", "Open a SQLite file, create one or upload a copy."),
    h("h2", {}, "Add one"),
    h(
      "div",
      "card fields add-database",
      renderForm(
        "Open",
        (values) => postJson("open", values).then(navigateToDatabase),
        renderField(
          "A file on this machine",
          h("input", { name: "path", required: true, placeholder: "~/app/data.db" }),
        ),
      ),
      renderForm(
        "Create",
        (values) => postJson("create", values).then(navigateToDatabase),
        renderField(
          "A new, empty database",
          h("input", { name: "name", required: true, placeholder: "notes.db" }),
        ),
      ),
      renderField("Upload a copy, up to 256 MB", fileInput),
    ),
  );
  return { node };
}

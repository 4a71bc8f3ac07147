// The command palette.
import { h, setChildren } from "./dom.js";
import { navigateToAsk } from "./route.js";
import { runAction, showModal } from "./widgets.js";

/** @typedef {{label: string, kind: string, run: () => unknown}} Command */

/**
 * @param {Command[]} commands
 * @param {Promise<Command[]>} asyncCommands Appended when it resolves.
 */
export function openPalette(commands, asyncCommands) {
  const input = h("input", {
    role: "combobox",
    "aria-label": "Command",
    "aria-controls": "commands",
    "aria-expanded": "true",
    placeholder: "Go to a view, table or branch, or ask…",
  });
  const list = h("ul", { id: "commands", role: "listbox" });
  const dialog = showModal("Commands", [input, list], "palette");
  let matches = commands;
  let selectedIndex = 0;

  /** @param {Command} command */
  function runCommand(command) {
    dialog.close();
    runAction(dialog, command.run);
  }

  function renderMatches() {
    const query = input.value.trim();
    const terms = query.toLowerCase().split(/\s+/);
    matches = commands.filter(({ label, kind }) =>
      terms.every((term) => `${kind} ${label}`.toLowerCase().includes(term)),
    );
    if (query) matches.push({ label: query, kind: "Ask", run: () => navigateToAsk(query) });
    selectedIndex = (selectedIndex + matches.length) % matches.length;
    setChildren(
      list,
      matches.map((command, i) =>
        h(
          "li",
          {
            id: `command-${i}`,
            role: "option",
            "aria-selected": String(i === selectedIndex),
            onclick: () => runCommand(command),
          },
          h("span", "grow title", command.label),
          h("span", "muted", command.kind),
        ),
      ),
    );
    input.setAttribute("aria-activedescendant", `command-${selectedIndex}`);
    list.children[selectedIndex].scrollIntoView({ block: "nearest" });
  }

  input.addEventListener("input", () => {
    selectedIndex = 0;
    renderMatches();
  });
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    if (step === 0) return runCommand(matches[selectedIndex]);
    selectedIndex += step;
    renderMatches();
  });
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  asyncCommands.then((loadedCommands) => commands.push(...loadedCommands) && renderMatches());
  renderMatches();
}

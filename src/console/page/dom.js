// Element construction. A string always becomes a text node, never markup.

/** @typedef {Node | string | number | boolean | null | undefined | Children} Child */
/** @typedef {{length: number, [index: number]: Child}} Children */
/** @typedef {(event: any) => unknown} Listener */
/** @typedef {Record<string, string | number | boolean | undefined | Listener>} Attributes */

/** Control characters other than whitespace, line separators and bidirectional overrides. */
const UNSAFE_CHARACTERS = /[^\P{Cc}\t\n\r]|[\u2028-\u202e\u2066-\u2069]/gu;

/**
 * Escapes characters that could make the displayed SQL differ from the SQL that runs.
 * @param {string} text
 */
const escapeUnsafeCharacters = (text) =>
  text.replace(
    UNSAFE_CHARACTERS,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/**
 * Replaces the children of `node`. Booleans, null and undefined are skipped.
 * @template {Element} T
 * @param {T} node
 * @param {...Child} children
 */
export function setChildren(node, ...children) {
  const renderable = /** @type {any[]} */ (children)
    .flat(Infinity)
    .filter((child) => child !== null && child !== undefined && typeof child !== "boolean")
    .map((child) => (typeof child === "string" ? escapeUnsafeCharacters(child) : child));
  node.replaceChildren(...renderable);
  return node;
}

/**
 * As `setChildren`, but moves the focus to the new control with the same tag and label.
 * @template {Element} T
 * @param {T} node
 * @param {...Child} children
 */
export function updateChildren(node, ...children) {
  const getControlKey = (/** @type {Element} */ control) =>
    `${control.tagName} ${(control.closest("label")?.firstChild ?? control).textContent}`;
  const focused = document.activeElement;
  if (!focused || !node.contains(focused)) return setChildren(node, children);
  const focusedKey = getControlKey(focused);
  const findMatchingControls = () =>
    [...node.querySelectorAll(focused.tagName)].filter(
      (control) => getControlKey(control) === focusedKey,
    );
  const focusedIndex = findMatchingControls().indexOf(focused);
  setChildren(node, children);
  /** @type {HTMLElement | undefined} */ (findMatchingControls()[focusedIndex])?.focus();
  return node;
}

/**
 * @template {Element} T
 * @param {T} node
 * @param {Attributes | string} attributes A string sets `class`.
 */
function setAttributes(node, attributes) {
  const entries = Object.entries(
    typeof attributes === "string" ? { class: attributes } : attributes,
  );
  for (const [name, value] of entries) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value || value === 0) node.setAttribute(name, value === true ? "" : String(value));
  }
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes | string} [attributes]
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return setChildren(setAttributes(document.createElement(tag), attributes), children);
}

/** @param {string} tag @param {Attributes | string} attributes @param {...Child} children */
export function createSvgElement(tag, attributes, ...children) {
  return setChildren(
    setAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes),
    children,
  );
}

/** @param {string} id */
export const getElement = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {number} count @param {string} noun */
export const formatCount = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} name */
export const quoteIdentifier = (name) => `"${name.replaceAll('"', '""')}"`;

// A layered diagram of foreign keys, with each table to the right of the tables that it references.
// A key that spans several layers gets a dummy box in each, so that no line crosses a table.
import { createSvgElement, h } from "./dom.js";

/** @import { Reply } from "./api.js" */

/**
 * @typedef {object} Box
 * @property {Reply} [table] Absent in a dummy box.
 * @property {string[]} lines The columns of each foreign key.
 * @property {number} layer
 * @property {number} y
 * @property {number} height
 * @property {Box[]} neighbors
 */

/**
 * @typedef {object} Link
 * @property {Box[]} boxes From the child table to the parent.
 * @property {number} line The index of the key in the child's `lines`.
 * @property {string} title
 */

const [BOX_WIDTH, LAYER_GAP, BOX_GAP, HEADER_HEIGHT, LINE_HEIGHT, MAX_LABEL_LENGTH] = [
  176, 72, 18, 30, 20, 21,
];
/** A larger diagram gets fewer restarts, since each compares every pair of edges. */
const [MAX_RESTARTS, COMPARISON_BUDGET] = [60, 200_000];

/** @param {Box} box */
const getLeft = (box) => 16 + box.layer * (BOX_WIDTH + LAYER_GAP);
/** @param {Box} box */
const getCenterY = (box) => box.y + box.height / 2;
/** @param {string} label */
const truncateLabel = (label) =>
  label.length > MAX_LABEL_LENGTH ? `${label.slice(0, MAX_LABEL_LENGTH - 1)}…` : label;

/** @param {Reply[]} tables @returns {{boxes: Box[], links: Link[]}} */
function buildGraph(tables) {
  const parents = tables
    .flatMap(({ foreignKeys }) => foreignKeys)
    .map((key) => ({ name: key.table, foreignKeys: [] }));
  /** @type {Map<string, Box>} */
  const boxesByName = new Map(
    [...parents, ...tables].map((table) => {
      const lines = table.foreignKeys.map((/** @type {Reply} */ key) => key.columns.join(", "));
      return [
        table.name.toLowerCase(),
        {
          table,
          lines,
          layer: -1,
          y: 0,
          height: HEADER_HEIGHT + LINE_HEIGHT * lines.length,
          neighbors: [],
        },
      ];
    }),
  );
  const getParentBox = (/** @type {Reply} */ key) => boxesByName.get(key.table.toLowerCase());
  /** @param {Box | undefined} box @returns {number} */
  function assignLayer(box) {
    if (!box || box.layer >= 0) return box?.layer ?? -1;
    box.layer = 0; // Terminates the recursion on a cycle.
    const parentBoxes = box.table?.foreignKeys
      .map(getParentBox)
      .filter((/** @type {Box} */ parent) => parent !== box);
    return (box.layer = 1 + Math.max(-1, ...parentBoxes.map(assignLayer)));
  }
  const boxes = [...boxesByName.values()];
  boxes.forEach(assignLayer);
  for (const root of boxes.filter((box) => box.lines.length === 0)) {
    // Move the root to the layer next to its nearest child.
    const children = boxes.filter((box) => box.table?.foreignKeys.map(getParentBox).includes(root));
    root.layer = Math.min(...children.map((child) => child.layer)) - 1;
  }
  const links = [...boxesByName.values()].flatMap((child) =>
    child.table?.foreignKeys.flatMap((/** @type {Reply} */ key, /** @type {number} */ line) => {
      const parent = getParentBox(key);
      if (!parent) return [];
      /** @type {Box[]} */
      const dummyBoxes = Array.from({ length: child.layer - parent.layer - 1 }, (_, i) => ({
        lines: [],
        layer: child.layer - 1 - i,
        y: 0,
        height: 0,
        neighbors: [],
      }));
      const chain = [child, ...dummyBoxes, parent];
      boxes.push(...dummyBoxes);
      chain
        .slice(1)
        .forEach((box, i) => box.neighbors.push(chain[i]) && chain[i].neighbors.push(box));
      return [
        { boxes: chain, line, title: `${child.table?.name} (${child.lines[line]}) → ${key.table}` },
      ];
    }),
  );
  return { boxes, links };
}

/** @param {Box[]} layer */
const getLayerHeight = (layer) => layer.reduce((sum, box) => sum + box.height + BOX_GAP, BOX_GAP);

/**
 * Spaces the boxes of `layer` evenly over `height`, in their current order.
 * @param {Box[]} layer
 * @param {number} height
 */
function distributeBoxes(layer, height) {
  const extraGap = (height - getLayerHeight(layer)) / (layer.length + 1);
  layer.reduce((y, box) => (box.y = y + BOX_GAP + extraGap) + box.height, 0);
}

/**
 * Counts edge crossings, and breaks ties by the vertical length of the edges.
 * @param {Box[][]} edges Pairs of child and parent.
 */
function computeLayoutCost(edges) {
  let cost = 0;
  for (const [a, b] of edges) {
    cost += Math.abs(getCenterY(a) - getCenterY(b)) / 1000;
    for (const [c, pathData] of edges)
      if (a.layer === c.layer && a.y < c.y && b.y > pathData.y) cost++;
  }
  return cost;
}

/**
 * Sorts each layer by the mean position of its boxes' neighbors, in alternating sweeps.
 * @param {Box[][]} layers
 * @param {number} height
 */
function sortByBarycenter(layers, height) {
  const getBarycenter = (/** @type {Box} */ box) =>
    box.neighbors.length
      ? box.neighbors.reduce((sum, other) => sum + getCenterY(other), 0) / box.neighbors.length
      : height;
  for (let pass = 0; pass < 8; pass++)
    for (const layer of pass % 2 ? layers.toReversed() : layers)
      distributeBoxes(
        layer.sort((a, b) => getBarycenter(a) - getBarycenter(b)),
        height,
      );
}

/**
 * Sorts from several pseudorandom orders with a fixed seed, and uses the layout of lowest cost.
 * @param {Box[]} boxes
 */
function computeLayout(boxes) {
  const layers = [...Map.groupBy(boxes, (box) => box.layer).values()].sort(
    (a, b) => a[0].layer - b[0].layer,
  );
  const height = Math.max(...layers.map(getLayerHeight));
  const edges = boxes.flatMap((box) =>
    box.neighbors.filter((other) => other.layer < box.layer).map((other) => [box, other]),
  );
  let best = { cost: Infinity, positions: /** @type {number[]} */ ([]) };
  for (
    let attempt = 0, seed = 1;
    attempt < Math.min(MAX_RESTARTS, COMPARISON_BUDGET / (1 + edges.length) ** 2);
    attempt++
  ) {
    for (const box of boxes) box.y = (seed = (seed * 48271) % 2147483647) % height;
    sortByBarycenter(layers, height);
    const cost = computeLayoutCost(edges);
    if (cost < best.cost) best = { cost, positions: boxes.map((box) => box.y) };
  }
  boxes.forEach((box, i) => (box.y = best.positions[i]));
  return { width: Math.max(...boxes.map(getLeft)) + BOX_WIDTH + 32, height };
}

/**
 * Sorts each table's keys by the position of their targets, so that its own links do not cross.
 * @param {Link[]} links
 */
function sortForeignKeys(links) {
  for (const [child, childLinks] of Map.groupBy(links, (link) => link.boxes[0])) {
    childLinks.sort((a, b) => a.boxes[1].y - b.boxes[1].y);
    child.lines = childLinks.map((link) => child.lines[link.line]);
    childLinks.forEach((link, line) => (link.line = line));
  }
}

/** @param {Link} link */
function renderLink({ boxes: [child, ...laterBoxes], line, title }) {
  const isLoop = laterBoxes[0] === child;
  let [x, y] = [
    getLeft(child) + (isLoop ? BOX_WIDTH : 0),
    child.y + HEADER_HEIGHT + LINE_HEIGHT * (line + 0.5),
  ];
  let pathData = `M${x} ${y}`;
  for (const box of laterBoxes) {
    const [toX, toY] = [getLeft(box) + BOX_WIDTH, box.y + (box.table ? HEADER_HEIGHT / 2 : 0)];
    pathData += `C${x + (isLoop ? 24 : -24)} ${y} ${toX + 24} ${toY} ${toX} ${toY}`;
    pathData += box.table ? "m6 -4l-6 4l6 4" : `H${getLeft(box)}`;
    [x, y] = [getLeft(box), toY];
  }
  return createSvgElement(
    "path",
    { class: "link", d: pathData },
    createSvgElement("title", {}, title),
  );
}

/**
 * @param {Reply[]} tables The describe_table replies of the tables that have foreign keys.
 * @param {(name: string) => string} getTableHref
 */
export function renderDiagram(tables, getTableHref) {
  const { boxes, links } = buildGraph(tables);
  const { width, height } = computeLayout(boxes);
  sortForeignKeys(links);
  const paths = links.map(renderLink);
  /** @param {Box} [box] */
  const highlightLinks = (box) =>
    paths.forEach((path, i) =>
      path.classList.toggle("dim", Boolean(box && !links[i].boxes.includes(box))),
    );
  const shapes = boxes.map(
    (box) =>
      box.table &&
      createSvgElement(
        "a",
        {
          href: getTableHref(box.table.name),
          transform: `translate(${getLeft(box)} ${box.y})`,
          onpointerenter: () => highlightLinks(box),
          onfocus: () => highlightLinks(box),
          onpointerleave: () => highlightLinks(),
          onblur: () => highlightLinks(),
        },
        createSvgElement("title", {}, box.table.name),
        createSvgElement("rect", { width: BOX_WIDTH, height: box.height, rx: 6 }),
        createSvgElement("text", { class: "name", x: 10, y: 19 }, truncateLabel(box.table.name)),
        box.lines.map((line, i) =>
          createSvgElement(
            "text",
            { x: 10, y: HEADER_HEIGHT + LINE_HEIGHT * i + 12 },
            truncateLabel(line),
          ),
        ),
      ),
  );
  const svgElement = createSvgElement(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, width, "aria-label": "Foreign keys" },
    paths,
    shapes,
  );
  svgElement.style.minWidth = `${width * 0.8}px`;
  return h("div", "card diagram", svgElement);
}

// Charts for rows of one label and one number: a line chart for dates, otherwise a bar chart.
import { createSvgElement, h } from "./dom.js";
import { formatValue, toNumber } from "./values.js";

/** @typedef {{label: string, text: string, value: number}} Point */

const MAX_BARS = 30;
const TICK_FORMAT = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

/**
 * Returns the range of `points`, extended to include zero, and a function that maps it to 0..1.
 * @param {{value: number}[]} points
 */
function computeScale(points) {
  const values = points.map((point) => point.value);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  return {
    low,
    high,
    normalize: (/** @type {number} */ value) => (value - low) / (high - low || 1),
  };
}

/** @param {Point[]} points */
function renderBarChart(points) {
  const { normalize } = computeScale(points);
  return h(
    "div",
    "bars",
    points.map(({ label, text, value }) => {
      const bar = h("div", "bar");
      bar.style.marginLeft = `${100 * normalize(Math.min(0, value))}%`;
      bar.style.width = `${100 * Math.abs(normalize(value) - normalize(0))}%`;
      return [h("span", { title: label }, label), h("div", {}, bar), h("span", "muted", text)];
    }),
  );
}

/** @param {Point} point */
const parseTime = (point) => (/^\d{4}(-\d\d|$)/.test(point.label) ? Date.parse(point.label) : NaN);

/**
 * Returns round axis values that cover `points` in about four intervals.
 * @param {Point[]} points
 */
function computeTicks(points) {
  const { low, high } = computeScale(points);
  const approximateStep = (high - low || 1) / 4;
  const unit = 10 ** Math.floor(Math.log10(approximateStep));
  const step = unit * ([1, 2, 5].find((size) => size * unit >= approximateStep) ?? 10);
  const firstMultiple = Math.floor(low / step);
  return Array.from(
    { length: Math.ceil(high / step) - firstMultiple + 1 },
    (_, i) => (firstMultiple + i) * step,
  );
}

/** @param {Point[]} points Sorted by time. */
function renderLineChart(points) {
  const ticks = computeTicks(points);
  const { normalize } = computeScale(ticks.map((value) => ({ value })));
  const [first, last] = [points[0], points[points.length - 1]];
  // The SVG is scaled to fit, so a narrow window needs a narrow viewBox to keep the text legible.
  const [left, right] = [56, Math.min(800, innerWidth - 80) - 16];
  const getX = (/** @type {Point} */ point) =>
    left +
    ((right - left) * (parseTime(point) - parseTime(first))) / (parseTime(last) - parseTime(first));
  const getY = (/** @type {number} */ value) => 170 - 156 * normalize(value);
  return createSvgElement(
    "svg",
    { class: "plot", viewBox: `0 0 ${right + 16} 200` },
    ticks.map((value) => [
      createSvgElement("path", { class: "gridline", d: `M${left} ${getY(value)}H${right}` }),
      createSvgElement(
        "text",
        { x: left - 8, y: getY(value) + 4, "text-anchor": "end" },
        TICK_FORMAT.format(value),
      ),
    ]),
    createSvgElement("polyline", {
      points: points.map((point) => `${getX(point)},${getY(point.value)}`).join(" "),
    }),
    points.map((point) =>
      createSvgElement(
        "circle",
        { cx: getX(point), cy: getY(point.value), r: 3 },
        createSvgElement("title", {}, `${point.label}: ${point.text}`),
      ),
    ),
    createSvgElement("text", { x: left, y: 192 }, first.label),
    createSvgElement("text", { x: right, y: 192, "text-anchor": "end" }, last.label),
  );
}

/**
 * Also accepts a decimal string, which is how database servers return decimals.
 * @param {unknown} value
 */
const parseNumber = (value) =>
  typeof value === "string" && /^-?\d+\.\d+$/.test(value) ? Number(value) : toNumber(value);

/**
 * @param {string[]} columns
 * @param {unknown[][]} rows
 * @returns {HTMLElement | null} Null if no chart type applies.
 */
export function renderChart(columns, rows) {
  if (columns.length !== 2 || rows.length < 2) return null;
  const points = rows.map(([label, value]) => ({
    label: formatValue(label),
    text: formatValue(value),
    value: parseNumber(value),
  }));
  if (!points.every((point) => Number.isFinite(point.value))) return null;
  const isTimeSeries = points.every(
    (point, i) => i === 0 || parseTime(point) > parseTime(points[i - 1]),
  );
  if (!isTimeSeries && points.length > MAX_BARS) return null;
  return h(
    "figure",
    {},
    h("figcaption", "muted", `${columns[1]} by ${columns[0]}`),
    (isTimeSeries ? renderLineChart : renderBarChart)(points),
  );
}

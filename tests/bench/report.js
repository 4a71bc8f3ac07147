// The results table. Each row is printed when it is added.
import process from "node:process";

/** @param {number} value @param {string} [unit] */
function formatValue(value, unit = "") {
  return Number.isNaN(value)
    ? "-"
    : `${value.toLocaleString("en-US", { maximumSignificantDigits: 3 })}${unit}`;
}

/** @typedef {{group: string, cells: string[], result: string}} ReportRow */

export class Report {
  /** @type {ReportRow[]} */
  rows = [];
  #group = "";
  counts = { met: 0, missed: 0, unmeasured: 0, failed: 0 };

  /** @param {string} line */
  print(line) {
    process.stdout.write(`${line}\n`);
  }

  /** @param {string} group @param {string} title */
  startGroup(group, title) {
    this.#group = group;
    this.print(`\n### ${title} (\`${group}\`)\n`);
    this.print(
      "| Measure | Value | Baseline | Ratio | Target | Result |\n|---|--:|---|--:|---|---|",
    );
  }

  #addRow(cells, result = "") {
    if (result) this.counts[result]++;
    this.rows.push({ group: this.#group, cells, result });
    const resultCell = result === "missed" || result === "failed" ? `**${result}**` : result;
    this.print(`| ${[...cells, resultCell].join(" | ")} |`);
  }

  static #compareWithLimit(value, limit) {
    if (limit === undefined) return "";
    if (Number.isNaN(value)) return "unmeasured";
    return value <= limit ? "met" : "missed";
  }

  /**
   * Adds the ratio of `value` to its baseline. Without `limit`, the row is informational.
   * @param {string} name @param {number} value @param {[string, number]} baseline
   * @param {number} [limit] @param {string} [unit]
   */
  addRatio(name, value, [baselineName, baselineValue], limit, unit = " ms") {
    const target = limit === undefined ? "" : `≤ ${formatValue(limit, "×")}`;
    const cells = [
      name,
      formatValue(value, unit),
      `${baselineName}: ${formatValue(baselineValue, unit)}`,
      formatValue(value / baselineValue, "×"),
      target,
    ];
    this.#addRow(cells, Report.#compareWithLimit(value / baselineValue, limit));
  }

  /**
   * Adds a duration that must be at least `minSpeedup` times shorter than its baseline.
   * @param {string} name
   * @param {number} value
   * @param {[string, number]} baseline
   * @param {number} minSpeedup
   */
  addSpeedup(name, value, [baselineName, baselineValue], minSpeedup) {
    const cells = [
      name,
      formatValue(value, " ms"),
      `${baselineName}: ${formatValue(baselineValue, " ms")}`,
      formatValue(baselineValue / value, "× faster"),
    ];
    this.#addRow(
      [...cells, `≥ ${minSpeedup}× faster`],
      Report.#compareWithLimit((value * minSpeedup) / baselineValue, 1),
    );
  }

  /** @param {string} name @param {number} value @param {number} limit @param {string} unit */
  addLimit(name, value, limit, unit) {
    this.#addRow(
      [name, formatValue(value, unit), "", "", `≤ ${formatValue(limit, unit)}`],
      Report.#compareWithLimit(value, limit),
    );
  }

  /** @param {string} name @param {string} value @param {string} target @param {boolean} isMet */
  addCondition(name, value, target, isMet) {
    this.#addRow([name, value, "", "", target], isMet ? "met" : "missed");
  }

  /** @param {string} name @param {Error} error */
  addFailure(name, error) {
    this.#addRow(
      [name, "", error.message.replaceAll(/[\s|]+/g, " ").slice(0, 300), "", ""],
      "failed",
    );
  }
}

/**
 * @typedef {object} Row
 * @property {string} name
 * @property {number} value
 * @property {"ms" | "KiB" | "MiB"} [unit] Without one, the value is a count.
 * @property {{name: string, value: number}} [versus] A peer or a floor, in the same unit.
 * @property {number} [maxRatio] A target for `value / versus.value`.
 * @property {number} [minRatio] The same, where more is better.
 * @property {number} [max] A target for `value`. A row with no target only informs.
 * @property {number} [typical] What builds are compared by, where `value` is the worst of several.
 * @property {number} [noise] How far two runs of one build differ, where that is more than a tenth.
 * @property {string} [headline] Its label in the chart. Without one, it is only in the table.
 */

/** @param {Row} row */
export const ratioOf = (row) => row.value / row.versus.value;
export const amount = (value, unit) => (unit ? `${value.toFixed(2)} ${unit}` : `${value}`);

/** @returns {{text: string, isMet: boolean} | undefined} */
function targetOf(row) {
  const { value, unit, max, maxRatio, minRatio } = row;
  if (minRatio !== undefined) return { text: `≥ ${minRatio}x`, isMet: ratioOf(row) >= minRatio };
  if (maxRatio !== undefined) return { text: `≤ ${maxRatio}x`, isMet: ratioOf(row) <= maxRatio };
  if (max !== undefined) return { text: `≤ ${max} ${unit ?? ""}`.trim(), isMet: value <= max };
  return undefined;
}

/** @param {Row} row */
export const isMissed = (row) => targetOf(row)?.isMet === false;

function cellsOf(row) {
  const { name, value, unit, versus } = row;
  const target = targetOf(row);
  return [
    name,
    amount(value, unit),
    versus ? `${amount(versus.value, unit)}, ${versus.name}` : "",
    versus ? `${ratioOf(row).toFixed(ratioOf(row) < 0.2 ? 3 : 2)}x` : "",
    target?.text ?? "",
    target ? (target.isMet ? "yes" : "NO") : "",
  ];
}

/**
 * Aligned for a terminal, and Markdown so that it can be pasted into docs/performance.md.
 * @param {string[]} heading
 * @param {string[][]} body
 */
export function markdownTable(heading, body) {
  const widths = heading.map((title, at) =>
    Math.max(title.length, ...body.map((cells) => cells[at].length)),
  );
  const line = (cells) => `| ${cells.map((cell, at) => cell.padEnd(widths[at])).join(" | ")} |`;
  return [heading, widths.map((width) => "-".repeat(width)), ...body].map(line).join("\n");
}

/** @param {Row[]} rows */
export const formatTable = (rows) => markdownTable(["Measure", "Bulkhead", "Peer or floor", "Ratio", "Target", "Met"], rows.map(cellsOf));

import { isMissed, ratioOf } from "./report.mjs";

/** @typedef {import("./report.mjs").Row} Row */

const width = 820;
const labelWidth = 270;
const plotWidth = 470;
const top = 56;
const rowHeight = 40;
const colours = { met: "#2563a8", missed: "#c2571a", ink: "#1f2328", faint: "#656d76" };

const asText = (markdown) => markdown.replaceAll("`", "").replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const text = (x, y, words, attributes = "") => `<text x="${x}" y="${y}" ${attributes}>${asText(words)}</text>`;

/**
 * As shares of the peer's or the floor's cost. A rate is turned over, so that less is always better.
 * @param {Row} row
 * @returns {{cost: number, target: number}}
 */
function sharesOf(row) {
  if (row.minRatio !== undefined) return { cost: 1 / ratioOf(row), target: 1 / row.minRatio };
  return { cost: ratioOf(row), target: row.maxRatio ?? row.max / row.versus.value };
}

/**
 * A bar for each row, and a tick at its target.
 * @param {Row[]} rows Each has a target, and a peer or floor.
 * @returns {string} SVG.
 */
export function drawChart(rows) {
  const most = Math.max(1, ...rows.flatMap((row) => Object.values(sharesOf(row))));
  const xOf = (share) => Math.round(labelWidth + (share / most) * plotWidth);
  const bottom = top + rows.length * rowHeight;
  const bars = rows.map((row, at) => {
    const { cost, target } = sharesOf(row);
    const y = top + at * rowHeight;
    const fill = isMissed(row) ? colours.missed : colours.met;
    return [
      text(labelWidth - 12, y + 15, row.headline, 'text-anchor="end"'),
      text(labelWidth - 12, y + 30, `against ${row.versus.name}`, `text-anchor="end" font-size="11" fill="${colours.faint}"`),
      `<rect x="${labelWidth}" y="${y + 9}" width="${xOf(cost) - labelWidth}" height="18" fill="${fill}"/>`,
      `<path d="M${xOf(target)} ${y + 5}v26" stroke="${colours.ink}" stroke-width="2"/>`,
      text(width - 16, y + 23, `${cost.toFixed(2)}x`, `text-anchor="end" fill="${fill}" font-weight="bold"`),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${bottom + 28}" width="${width}" font-family="sans-serif" font-size="13" fill="${colours.ink}">`,
    '<rect width="100%" height="100%" fill="white"/>',
    text(16, 24, "Bulkhead's cost, as a multiple of a peer's or the floor's", 'font-size="15" font-weight="bold"'),
    text(16, 42, "Shorter is better. A tick marks the target; an orange bar missed it.", `fill="${colours.faint}"`),
    ...bars.flat(),
    `<path d="M${xOf(1)} ${top}V${bottom}" stroke="${colours.faint}" stroke-dasharray="3 3"/>`,
    text(xOf(1), bottom + 16, "peer or floor", `text-anchor="middle" font-size="11" fill="${colours.faint}"`),
    "</svg>\n",
  ].join("\n");
}

// Holds each row of this build to the same row of another.
import { Lab, thisBuild } from "./lab.mjs";
import { amount, markdownTable } from "./report.mjs";
import { median } from "./timing.mjs";
import { Turns } from "./turns.mjs";

const tolerance = 1.1;
const runsInDoubt = 3;

/** @typedef {import("./report.mjs").Row} Row */
/** @typedef {{row: Row, ours: number, theirs: number}} Pair */

/** @param {Pair} pair Above 1, this build is the worse. */
function costOf({ row, ours, theirs }) {
  if (ours === theirs) return 1;
  return row.minRatio === undefined ? ours / theirs : theirs / ours;
}

/** @param {Pair} pair A growth may be nothing or less, and then has no ratio. */
export const costText = (pair) => (costOf(pair) >= 0 && costOf(pair) < Infinity ? `${costOf(pair).toFixed(2)}x` : "");

/** @param {Pair} pair */
const lossOf = ({ row, ours, theirs }) => (row.minRatio === undefined ? ours - theirs : theirs - ours);

/** @param {Pair} pair */
const excessOf = (pair) => lossOf(pair) - Math.max((tolerance - 1) * Math.abs(pair.theirs), pair.row.noise ?? 0);

/** @param {Pair} pair One that could not be measured is worse too. */
export const isWorse = (pair) => !(excessOf(pair) <= 0);

/** @returns {Promise<Pair[]>} */
async function runBoth(group, otherBuild) {
  const turns = new Turns();
  const labs = [thisBuild, otherBuild].map((program) => new Lab(program, turns));
  try {
    const [ours, theirs] = await turns.run(...labs.map((lab) => () => group(lab)));
    const valueOf = (row) => row.typical ?? row.value;
    const pairs = ours.map((row, at) => ({ row, ours: valueOf(row), theirs: valueOf(theirs[at]) }));
    return pairs.filter(({ row }, at) => row.name !== ours[at - 1]?.name); // Beside a second peer.
  } finally {
    for (const lab of labs) await lab.close();
  }
}

/**
 * A group that seems worse is run again, and each row is then judged by its middle run.
 * @param {(lab: Lab) => Promise<Row[]>} group
 * @param {string} otherBuild
 * @returns {Promise<Pair[]>}
 */
export async function compare(group, otherBuild) {
  const runs = [await runBoth(group, otherBuild)];
  const doubted = runs[0].filter(isWorse).map(({ row }) => row.name);
  if (doubted.length > 0) console.error(`bench: twice more, for ${doubted.join("; ")}`);
  while (doubted.length > 0 && runs.length < runsInDoubt) runs.push(await runBoth(group, otherBuild));
  return runs[0].map((_, at) => {
    const pairs = runs.map((run) => run[at]);
    const middle = median(pairs.map(excessOf));
    return pairs.find((pair) => excessOf(pair) === middle) ?? pairs[0];
  });
}

/** @param {Pair[]} pairs */
export function formatComparison(pairs) {
  const cellsOf = (pair) => {
    const { row, ours, theirs } = pair;
    const byNoise = costOf(pair) > tolerance && row.noise ? `, within ${amount(row.noise, row.unit)} of noise` : "";
    const name = row.typical === undefined ? row.name : `${row.name} (median)`;
    return [name, amount(ours, row.unit), amount(theirs, row.unit), costText(pair), isWorse(pair) ? "NO" : `yes${byNoise}`];
  };
  return markdownTable(["Measure", "This build", "The other", "Cost", "Within a tenth"], pairs.map(cellsOf));
}

// Runs the groups named on the command line, or all of them. Exits 1 if a target is missed, or,
// with `--against PROGRAM`, if a row is more than a tenth worse than that build's.
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { changes, trees } from "./groups/changes.mjs";
import { adminPage } from "./groups/console.mjs";
import { economy } from "./groups/economy.mjs";
import { flood } from "./groups/flood.mjs";
import { gateway } from "./groups/gateway.mjs";
import { http, neighbour, tenants } from "./groups/host.mjs";
import { greed, workspaces } from "./groups/platform.mjs";
import { idle } from "./groups/idle.mjs";
import { jobs } from "./groups/jobs.mjs";
import { log } from "./groups/log.mjs";
import { network } from "./groups/network.mjs";
import { read } from "./groups/read.mjs";
import { build, shell } from "./groups/shell.mjs";
import { scaling } from "./groups/scaling.mjs";
import { search } from "./groups/search.mjs";
import { soak } from "./groups/soak.mjs";
import { start } from "./groups/start.mjs";
import { drawChart } from "./support/chart.mjs";
import { compare, costText, formatComparison, isWorse } from "./support/comparison.mjs";
import { Lab, thisBuild } from "./support/lab.mjs";
import { formatTable, isMissed } from "./support/report.mjs";

/** @type {Record<string, (lab: Lab) => Promise<import("./support/report.mjs").Row[]>>} */
const groups = { start, shell, build, changes, trees, economy, network, idle, flood, read, search, jobs, log, soak, http, neighbour, greed, tenants, workspaces, scaling, gateway, console: adminPage };

const known = Object.keys(groups);
const { values, positionals } = parseArgs({ options: { against: { type: "string" } }, allowPositionals: true });
const chosen = positionals.length > 0 ? positionals : known;
const unknown = chosen.find((name) => !known.includes(name));
if (unknown !== undefined) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${known.join(", ")}.`);
  process.exit(2);
}

async function rowsOfEach(measure) {
  const rows = [];
  for (const name of chosen) {
    console.error(`bench: ${name}`);
    rows.push(...(await measure(groups[name])));
  }
  return rows;
}

async function holdToTargets() {
  const rows = await rowsOfEach(async (group) => {
    const lab = new Lab(thisBuild);
    try {
      return await group(lab);
    } finally {
      await lab.close();
    }
  });
  console.log(formatTable(rows));
  const headlines = rows.filter((row) => row.headline);
  if (headlines.length > 0) {
    const chart = fileURLToPath(new URL("../../build/performance.svg", import.meta.url));
    writeFileSync(chart, drawChart(headlines));
    console.error(`bench: the chart is in ${chart}`);
  }
  if (rows.some(isMissed)) process.exitCode = 1;
}

async function holdTo(otherBuild) {
  const pairs = await rowsOfEach(async (group) => {
    const ofGroup = await compare(group, otherBuild);
    for (const pair of ofGroup) console.error(`  ${costText(pair)}  ${pair.row.name}`);
    return ofGroup;
  });
  console.log(formatComparison(pairs));
  if (pairs.some(isWorse)) process.exitCode = 1;
}

await (values.against ? holdTo(resolve(values.against)) : holdToTargets());

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { startSpawnTimer } from "../support/floor.mjs";
import { timeEach } from "../support/timing.mjs";

const rounds = 40;
const callsPerRound = 10;

/**
 * The options that Bulkhead gives bubblewrap, less those that need its own init.
 * @param {import("../support/lab.mjs").Lab} lab
 * @returns {Promise<string[]>}
 */
async function overheardOptions(lab) {
  const folder = join(lab.folder, "bin");
  const heard = join(lab.folder, "heard");
  mkdirSync(folder);
  const script = `[[ $* != *--as-pid-1* ]] || printf '%s\\0' "$@" > '${heard}'; exec /usr/bin/bwrap "$@"`;
  writeFileSync(join(folder, "bwrap"), `#!/bin/bash\n${script}\n`, { mode: 0o755 });
  const { PATH } = lab.env;
  lab.env.PATH = `${folder}:${PATH}`;
  const server = await lab.bulkhead("state", ["--sandbox"]);
  lab.env.PATH = PATH;
  await server.call("shell_run", { command: "true" });
  await server.close();
  const words = readFileSync(heard, "utf8").split("\0");
  const isOfFile = (at) => words.slice(Math.max(at - 2, 0), at + 1).includes("--file");
  return words.slice(0, words.indexOf("--")).filter((word, at) => word !== "--as-pid-1" && !isOfFile(at));
}

/** The round trip of the shortest command there is, confined. */
export async function sandbox(lab) {
  const timeSpawns = startSpawnTimer(lab, ["bwrap", ...(await overheardOptions(lab)), "--", "bash", "-c", "true"]);
  const bulkhead = await lab.bulkhead("state", ["--sandbox"]);

  const timeCalls = () => timeEach(callsPerRound, () => bulkhead.call("shell_run", { command: "true" }));
  const { ours, floor } = await lab.medians(rounds, { ours: timeCalls }, { floor: () => timeSpawns(callsPerRound) });
  const versus = { name: "bare bubblewrap", value: floor };
  return [{ name: "Sandboxed `shell_run true`", value: ours, unit: "ms", versus, maxRatio: 1.25, headline: "Time of a sandboxed true" }];
}

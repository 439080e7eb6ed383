import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { offline, startSpawnTimer } from "../support/floor.mjs";
import { timeEach } from "../support/timing.mjs";

const rounds = 40;
const callsPerRound = 25;
const buildRounds = 5;

const codexHome = fileURLToPath(new URL("../../../build/codex-home", import.meta.url)); // It complains of one in /tmp.
const shortest = ["bash", "-c", "true"];
const installed = (name) => [process.execPath, fileURLToPath(new URL(`../../node_modules/.bin/${name}`, import.meta.url))];

/** The round trip of the shortest command there is, confined. */
export async function sandbox(lab) {
  mkdirSync(codexHome, { recursive: true });
  const timeSpawns = startSpawnTimer(lab, shortest);
  const timeAnthropics = startSpawnTimer(lab, [...installed("srt"), "--", ...shortest], offline);
  const timeCodexs = startSpawnTimer(lab, [...installed("codex"), "sandbox", "--", ...shortest], [...offline, "env", `CODEX_HOME=${codexHome}`]);
  const bulkhead = await lab.bulkhead("state", ["--sandbox"]);

  const timeCalls = () => timeEach(callsPerRound, () => bulkhead.call("shell_run", { command: "true" }));
  const { ours, floor, anthropics, codexs } = await lab.medians(
    rounds,
    { ours: timeCalls },
    { floor: () => timeSpawns(callsPerRound), anthropics: () => timeAnthropics(1), codexs: () => timeCodexs(1) },
  );
  const measured = { name: "Sandboxed `shell_run true`", value: ours, unit: "ms" };
  return [
    { ...measured, versus: { name: "bare `bash -c true`", value: floor }, maxRatio: 2, headline: "Time of a sandboxed true" },
    { ...measured, versus: { name: "sandbox-runtime", value: anthropics } },
    { ...measured, versus: { name: "`codex sandbox`", value: codexs } },
  ];
}

/** A build of GoogleTest with CMake, from Debian's copy of its source. */
export async function build(lab) {
  const command = "cmake -S source -B out -DBUILD_GMOCK=OFF >/dev/null && cmake --build out -j2 >/dev/null";
  cpSync("/usr/src/googletest", join(lab.root, "source"), { recursive: true });
  const bulkhead = await lab.bulkhead("state", ["--sandbox"]);
  const timeAfresh = (work) => () => {
    rmSync(join(lab.root, "out"), { recursive: true, force: true });
    return timeEach(1, work);
  };
  const confined = () => bulkhead.call("shell_run", { command, timeout_ms: 30_000 });
  const bare = () => execFileSync("bash", ["-c", command], { cwd: lab.root, env: lab.env });

  const { ours, floor } = await lab.medians(buildRounds, { ours: timeAfresh(confined) }, { floor: timeAfresh(bare) });
  return [{ name: "Sandboxed build of GoogleTest", value: ours, unit: "ms", versus: { name: "unconfined", value: floor }, maxRatio: 1.03 }];
}

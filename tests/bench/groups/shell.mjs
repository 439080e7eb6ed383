import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { offline, startSpawnTimer } from "../support/floor.mjs";
import { timeEach } from "../support/timing.mjs";

const rounds = 40;
const callsPerRound = 25;
const buildRounds = 25;

const shortest = ["bash", "-c", "true"];
const installed = (name) => [process.execPath, fileURLToPath(new URL(`../../node_modules/.bin/${name}`, import.meta.url))];

/** The round trip of the shortest command there is, beside servers with no sandbox and sandboxes with no server. */
export async function shell(lab) {
  const timeSpawns = startSpawnTimer(lab, shortest);
  const timeAnthropics = startSpawnTimer(lab, [...installed("srt"), "--", ...shortest], offline);
  const timeCodexs = startSpawnTimer(lab, [lab.codex, "sandbox", "--", ...shortest], offline);
  const [bulkhead, bare] = [await lab.bulkhead("state", ["--sandbox"]), await lab.bulkhead("bare", lab.unconfined())];
  const [commands, desktop, codex] = [await lab.mcpServerCommands(), await lab.desktopCommander(), await lab.codexServer()];

  const timeCalls = (server, tool, more) => () => timeEach(callsPerRound, () => server.call(tool, { command: "true", ...more }));
  const execute = async () => {
    const { exitCode } = await codex.request("command/exec", { command: shortest, sandboxPolicy: { type: "dangerFullAccess" } });
    assert.equal(exitCode, 0);
  };
  const times = await lab.medians(
    rounds,
    { ours: timeCalls(bulkhead, "shell_run"), unconfined: timeCalls(bare, "shell_run") },
    {
      floor: () => timeSpawns(callsPerRound),
      "mcp-server-commands": timeCalls(commands, "run_command"),
      "Codex's server": () => timeEach(callsPerRound, execute),
      "Desktop Commander": timeCalls(desktop, "start_process", { timeout_ms: 10_000, shell: "bash" }),
      "sandbox-runtime": () => timeAnthropics(1),
      "`codex sandbox`": () => timeCodexs(1),
    },
  );
  const floor = { name: "bare `bash -c true`", value: times.floor };
  const ours = { name: "Sandboxed `shell_run true`", value: times.ours, unit: "ms" };
  const beside = (name) => ({ ...ours, name: "The same", versus: { name, value: times[name] }, maxRatio: 1 });
  return [
    { ...ours, versus: floor, maxRatio: 1.5, headline: "Time of a sandboxed true" },
    ...(lab.turns ? [] : ["mcp-server-commands", "Codex's server", "Desktop Commander", "sandbox-runtime", "`codex sandbox`"].map(beside)),
    { name: "Unconfined `shell_run true`", value: times.unconfined, unit: "ms", versus: floor, maxRatio: 1.25 },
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

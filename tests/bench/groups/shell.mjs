import { startSpawnTimer } from "../support/floor.mjs";
import { timeEach } from "../support/timing.mjs";

const rounds = 40;
const callsPerRound = 25;

/** The round trip of the shortest command there is, with no sandbox. */
export async function shell(lab) {
  const timeSpawns = startSpawnTimer(lab, ["bash", "-c", "true"]);
  const bulkhead = await lab.bulkhead("state", lab.unconfined());
  const commands = await lab.mcpServerCommands();
  const timeCalls = (server, tool) =>
    timeEach(callsPerRound, () => server.call(tool, { command: "true" }));

  const { ours, floor, peer } = await lab.medians(
    rounds,
    { ours: () => timeCalls(bulkhead, "shell_run") },
    { floor: () => timeSpawns(callsPerRound), peer: () => timeCalls(commands, "run_command") },
  );
  const measured = { name: "Unconfined `shell_run true`", value: ours, unit: "ms" };
  return [
    { ...measured, versus: { name: "bare `bash -c true`", value: floor }, maxRatio: 1.25, headline: "Time of shell_run true" },
    { ...measured, versus: { name: "mcp-server-commands", value: peer } },
  ];
}

import assert from "node:assert/strict";

import { peakRssMib, rssMib, statusOf } from "../support/proc.mjs";

const gib = 2 ** 30;

/** A keeper is gone by the time of the reply, so the command, its child, reads its status. */
async function print(server, bytes) {
  const ran = await server.call("shell_run", {
    command: `yes 'a line of output' | head -c ${bytes}; cat /proc/$PPID/status >&2`,
    timeout_ms: 30_000,
  });
  assert.equal(ran.stdout_bytes, bytes);
  return { keeperPeak: peakRssMib(ran.stderr) };
}

/** The memory that a command's output costs. */
export async function flood(lab) {
  const server = await lab.bulkhead("state", lab.unconfined());
  const quiet = await print(server, 1);
  const before = rssMib(statusOf(server.pid));
  const loud = await print(server, gib);
  const added = peakRssMib(statusOf(server.pid)) - before;
  return [
    { name: "Printing 1 GiB: peak RSS added", value: added, unit: "MiB", max: 8, noise: 0.25 },
    {
      name: "Printing 1 GiB: keeper's peak RSS",
      value: loud.keeperPeak,
      unit: "MiB",
      versus: { name: "printing 1 byte", value: quiet.keeperPeak },
    },
  ];
}

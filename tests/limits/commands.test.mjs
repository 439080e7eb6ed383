// What one command may print, keep and use.
import assert from "node:assert/strict";

import { until } from "../interop/support/conditions.mjs";
import { assertFields, seq } from "../interop/support/expect.mjs";
import { served } from "./support/rig.mjs";
import { assertBetween, assertSame, KiB, MiB, times, tryLimits } from "./support/rows.mjs";

const shell = (mcp, command, more) => mcp.call("shell_run", { command, ...more });
const printing = (bytes) => `seq 10000000 | head -c ${bytes}`;

/** The first command must end by itself, and the second be killed. A sample must see it, so it holds on. */
const resourceRow = (settings, limit, modest, greedy) => ({
  limit: `a command is killed past ${settings}`,
  settings,
  within: async ({ mcp }) => assertFields(await shell(mcp, modest), { exit_code: 0, limit: undefined }),
  past: async ({ mcp }) => assertFields(await mcp.finish({ command: greedy }), { state: "failed", limit }),
});

/** Returns what the first of that many shells still knows. */
async function firstOfShells(mcp, count) {
  for (let index = 0; index < count; index++) await shell(mcp, "export KEPT=yes", { shell: `s${index}` });
  return (await shell(mcp, "echo $KEPT", { shell: "s0" })).stdout;
}

/** Variables of 100,000 bytes, since the kernel passes on none of over 128 KiB. */
const exporting = (count) => `for n in $(seq ${count}); do printf -v V$n %100000s; export V$n; done`;

async function portsOf(mcp, count) {
  const script = `import socket, time; held = [socket.create_server(("127.0.0.1", 0)) for _ in range(${count})]; print("ready"); time.sleep(300)`;
  const { job_id } = await mcp.call("job_start", { command: `/usr/bin/python3 -c '${script}'`, until: "ready" });
  return until("its ports are seen", async () => {
    const { ports = [] } = await mcp.call("job_status", { job_id });
    return ports.length >= 16 && ports.length;
  });
}

/** Each is in a folder of its own, beside the root, so that each needs its own entry. */
async function blockedReads({ mcp, rig }, count) {
  const paths = times(count, (index) => `../outside${index}/file`);
  rig.write(Object.fromEntries(paths.map((path) => [path, ""])));
  return (await shell(mcp, `cat ${paths.join(" ")}`)).blocked.length;
}

tryLimits(served, [
  {
    limit: "a reply has 64 KiB of each stream",
    async within({ mcp }) {
      const { stdout, stderr } = await shell(mcp, `${printing(64 * KiB)}; ${printing(64 * KiB)} >&2`, { max_output_bytes: 64 * KiB });
      for (const stream of [stdout, stderr]) assertSame(stream, seq(20_000).slice(0, 64 * KiB));
    },
    async past({ mcp }) {
      for (const bytes of [64 * KiB + 1, 64 * MiB]) {
        const fields = await shell(mcp, printing(bytes), { max_output_bytes: MiB });
        assertFields(fields, { truncated: true, stdout_bytes: bytes });
        assertBetween(32 * KiB, fields.stdout.length, 65 * KiB); // With the words that mark the gap.
        assert.equal((await mcp.call("job_output", { job_id: fields.job_id, limit: 4 })).total_bytes, bytes);
      }
    },
  },
  {
    limit: "a failed command's output is cut to 4 KiB once it is over 16 KiB",
    within: async ({ mcp }) => assert.equal((await shell(mcp, `${printing(16 * KiB)}; exit 1`)).stdout.length, 16 * KiB),
    past: async ({ mcp }) => assertBetween(2 * KiB, (await shell(mcp, `${printing(16 * KiB + 1)}; exit 1`)).stdout.length, 4.5 * KiB),
  },
  {
    limit: "a command and its input may be large",
    async within({ mcp }) {
      assert.equal((await shell(mcp, `: ${"x".repeat(MiB)}; wc -c`, { stdin: "x".repeat(10 * MiB) })).stdout, `${10 * MiB}\n`);
    },
  },
  {
    limit: "a command is stopped at its timeout_ms, and goes on as a job at the default",
    settings: "shell.default_timeout_ms = 100",
    async past({ mcp }) {
      await mcp.refuses("shell_timeout", /time limit/, "shell_run", { command: "sleep 300", timeout_ms: 200 });
      assert.equal((await shell(mcp, "sleep 300")).state, "running");
    },
  },
  {
    limit: "a workspace keeps 64 shells",
    within: async ({ mcp }) => assert.equal(await firstOfShells(mcp, 64), "yes\n"),
    past: async ({ mcp }) => assert.equal(await firstOfShells(mcp, 65), "\n"),
  },
  {
    limit: "a shell keeps 1 MiB",
    async within({ mcp }) {
      await shell(mcp, exporting(10), { shell: "main" });
      assert.equal((await shell(mcp, "echo ${#V10}", { shell: "main" })).stdout, "100000\n");
    },
    async past({ mcp }) {
      assert.match(`${(await shell(mcp, exporting(11), { shell: "main" })).notes}`, /1 MiB|1048576|too large/);
      assert.equal((await shell(mcp, "echo ${#V11}", { shell: "main" })).stdout, "0\n");
    },
  },
  {
    limit: "blocked has 8 entries",
    within: async (given) => assert.equal(await blockedReads(given, 8), 8),
    past: async (given) => assert.equal(await blockedReads(given, 9), 8),
  },
  {
    limit: "a command has 16 ports",
    within: async ({ mcp }) => assert.equal(await portsOf(mcp, 16), 16),
    past: async ({ mcp }) => assert.equal(await portsOf(mcp, 17), 16),
  },
  resourceRow(`limits.max_memory_bytes = ${64 * MiB}`, "memory", "printf -v held %8000000s", "printf -v held %80000000s; sleep 300; echo $held"),
  resourceRow("limits.max_processes = 20", "processes", "for n in {1..15}; do sleep 0.3 & done; wait", "for n in {1..20}; do sleep 300 & done; wait"),
  resourceRow("limits.max_cpu_ms = 300", "cpu_time", "seq 100000 >/dev/null", "while ((SECONDS < 50)); do :; done"),
  resourceRow(`sandbox.max_scratch_bytes = ${4 * MiB}`, "scratch_space", "head -c 3M /dev/zero >/tmp/a", "{ head -c 3M /dev/zero | tee /tmp/a; sleep 300; } >~/.b"),
]);

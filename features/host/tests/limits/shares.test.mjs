// A tenant's share of the machine, as its commands and its transfers meet it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { Readable } from "node:stream";

import { assertFields } from "../../../../tests/interop/support/expect.mjs";
import { assertAccepted, assertRefused, begin, send } from "../../../../tests/limits/support/http.mjs";
import { MiB, times, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { hosted } from "./hosted.mjs";

const smallDisk = `limits.max_disk_bytes = ${4 * MiB}`;
const urlOf = ({ host }, path) => `${host.origin}/t/ann/files/${path}`;
const upload = (given, path, body) => send(urlOf(given, path), { method: "PUT", token: given.token, body });
const run = ({ host }, command) => host.call("ann", "job_start", { command, wait_ms: 30_000 });

/** A small archive of a file with that many zeros. */
const archiveOf = ({ rig }, size) => execFileSync("bash", ["-ec", `truncate -s ${size} zeros; tar cz zeros`], { cwd: rig.env.HOME, maxBuffer: 16 * MiB });

/** The host has counted each once it says to go on. */
async function leaveUploadsOpen(given, count) {
  const open = times(count, (index) => begin(urlOf(given, `${index}.txt`), { method: "PUT", token: given.token, headers: { "Content-Length": 2, Expect: "100-continue" } }));
  await Promise.all(open.map(({ outgoing }) => once(outgoing, "continue")));
  return async () => (await Promise.all(open.map(({ outgoing, answer }) => outgoing.end("ok") && answer))).forEach(assertAccepted);
}

/** The greedy command holds on, since a sample must see it. */
const shareRow = (settings, limit, modest, greedy) => ({
  limit: `a command is killed past ${settings}`,
  settings,
  within: async (given) => assertFields(await run(given, modest), { state: "completed" }),
  past: async (given) => assertFields(await run(given, greedy), { state: "failed", limit }),
});

tryLimits(hosted, [
  shareRow(`limits.max_memory_bytes = ${64 * MiB}`, "memory", "printf -v held %8000000s", "printf -v held %80000000s; sleep 300; echo $held"),
  shareRow("limits.max_processes = 20", "processes", "for n in {1..15}; do sleep 0.3 & done; wait", "for n in {1..20}; do sleep 300 & done; wait"),
  shareRow(smallDisk, "disk", "head -c 3M /dev/zero >a", "head -c 3M /dev/zero | tee a >/tmp/b; sleep 300"),
  {
    limit: "the kernel bounds a file at max_disk_bytes, and /dev/shm at a quarter of max_memory_bytes",
    settings: `limits = { max_disk_bytes = ${64 * MiB}, max_memory_bytes = ${64 * MiB} }`,
    within: async (given) => assertFields(await run(given, "truncate -s 64M a && fallocate -l 16M /dev/shm/a"), { state: "completed" }),
    async past(given) {
      assert.match((await run(given, `truncate -s ${64 * MiB + 1} a || echo $?`)).output_tail, /too large|size limit/i);
      assert.match((await run(given, `fallocate -l ${16 * MiB + 1} /dev/shm/a`)).output_tail, /No space/);
    },
  },
  {
    limit: "folders may be 256 deep, with the root",
    async within(given) {
      given.rig.write({ [`${"d/".repeat(255)}a`]: "" });
      assertAccepted(await upload(given, "more.txt", "more"));
    },
    async past(given) {
      given.rig.write({ [`${"d/".repeat(256)}a`]: "" });
      assertRefused(await upload(given, "more.txt", "more"), 413, /256|deep/);
    },
  },
  {
    limit: "a transfer that is larger than the bound on memory is streamed",
    async within(given) {
      const blocks = Array(450).fill(Buffer.alloc(MiB, "some words\n"));
      const { outgoing, answer } = begin(urlOf(given, "big.txt"), { method: "PUT", token: given.token });
      Readable.from(blocks).pipe(outgoing);
      assertAccepted(await answer);
      const [sent, received] = [createHash("sha1"), createHash("sha1")];
      for (const block of blocks) sent.update(block);
      for await (const block of (await fetch(urlOf(given, "big.txt"), { headers: { Authorization: `Bearer ${given.token}` } })).body) received.update(block);
      assert.equal(received.digest("hex"), sent.digest("hex"));
    },
  },
  {
    limit: "an upload fits in max_disk_bytes",
    settings: smallDisk,
    within: async (given) => assertAccepted(await upload(given, "big.txt", Buffer.alloc(3 * MiB))),
    async past(given) {
      const { outgoing, answer } = begin(urlOf(given, "big.txt"), { method: "PUT", token: given.token, headers: { "Content-Length": 4 * MiB + 1 } });
      outgoing.flushHeaders();
      assertRefused(await answer, 413, /max_disk_bytes/);
      assert.deepEqual(readdirSync(given.rig.root), []);
    },
  },
  {
    limit: "an archive unpacks within max_disk_bytes",
    settings: smallDisk,
    async within(given) {
      assertAccepted(await upload(given, "in?format=tar", archiveOf(given, "3M")));
      assert.equal(given.rig.read("in/zeros").length, 3 * MiB);
    },
    past: async (given) => assertRefused(await upload(given, "in?format=tar", archiveOf(given, "40M")), 413, /max_disk_bytes/),
  },
  {
    limit: "a tenant has 16 transfers open",
    settings: "host.read_timeout_ms = 60000",
    within: async (given) => (await leaveUploadsOpen(given, 16))(),
    async past(given) {
      const finish = await leaveUploadsOpen(given, 16);
      assertRefused(await upload(given, "more.txt", "more"), 429, /too many/);
      await finish();
    },
  },
]);

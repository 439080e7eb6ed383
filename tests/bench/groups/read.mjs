import assert from "node:assert/strict";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onOneCore, peakRssMib, statusOf } from "../support/proc.mjs";
import { timeEach } from "../support/timing.mjs";

const line = `${"a line of text ".repeat(4)}end\n`;
const linesOf = (bytes) => line.repeat(bytes / line.length);

/** A small file beside a floor and two peers, and what a file's size does to a read. */
export async function read(lab) {
  const [small, mib, gib, long] = ["small", "mib", "gib", "long"].map((name) => join(lab.root, name));
  writeFileSync(small, linesOf(4096));
  writeFileSync(mib, linesOf(2 ** 20));
  for (let part = 0; part < 64; part++) appendFileSync(gib, linesOf(2 ** 24));
  writeFileSync(long, "x".repeat(50e6));
  const [server, official, codex] = await Promise.all([lab.bulkhead(), lab.serverFilesystem(), lab.codexServer()]);
  const canned = lab.cannedServer(await server.request("tools/call", { name: "fs_read", arguments: { path: small } }));
  const reads = (from, args, expected) => () =>
    timeEach(25, async () => assert.equal((await from.call("fs_read", args)).text, expected));
  const tailOf = (path) => reads(server, { path, offset: -20 }, line.repeat(20));

  // A read takes half as long again if the kernel has put its client on the other core, where it
  // then stays. A build would differ that much from itself.
  if (lab.turns) lab.closeWithIt(onOneCore(server.pid));
  const times = await lab.medians(
    80,
    { ours: reads(server, { path: small }, linesOf(4096)), longTail: tailOf(gib) },
    {
      floor: reads(canned, { path: small }, linesOf(4096)),
      official: () => timeEach(25, () => official.call("read_text_file", { path: small })),
      codex: () => timeEach(25, () => codex.request("fs/readFile", { path: small })),
      shortTail: tailOf(mib),
    },
  );

  await server.call("fs_read", { path: gib, offset: 2 ** 24 });
  await server.call("fs_search", { pattern: "absent" });
  let bytes = 0;
  for (let page = { truncated: true }; page.truncated; bytes += page.text.length) {
    page = await server.call("fs_read", { path: long, max_bytes: 65536, cursor: page.next_cursor });
  }
  assert.equal(bytes, 50e6);

  const ours = { name: "4 KiB `fs_read`", value: times.ours, unit: "ms" };
  const beside = (name, value) => ({ ...ours, name: "The same", versus: { name, value } });
  return [
    { ...ours, versus: { name: "a canned reply", value: times.floor }, maxRatio: 1.5, headline: "Time of a 4 KiB fs_read" },
    ...(lab.turns ? [] : [{ ...beside("server-filesystem", times.official), maxRatio: 0.2 }, beside("Codex's server", times.codex)]),
    {
      name: "Tail of a 1 GiB log",
      value: times.longTail,
      unit: "ms",
      versus: { name: "of a 1 MiB log", value: times.shortTail },
      maxRatio: 2,
    },
    {
      name: "Peak RSS, that log and a 50 MB line",
      value: peakRssMib(statusOf(server.pid)),
      unit: "MiB",
      max: 64,
    },
  ];
}

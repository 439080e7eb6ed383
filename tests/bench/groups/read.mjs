import assert from "node:assert/strict";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { peakRssMib, statusOf } from "../support/proc.mjs";
import { timeEach } from "../support/timing.mjs";

const line = `${"a line of text ".repeat(4)}end\n`;
const linesOf = (bytes) => line.repeat(bytes / line.length);

/** A small file beside the official file server, and what a file's size does to a read. */
export async function read(lab) {
  const [small, mib, gib, long] = ["small", "mib", "gib", "long"].map((name) => join(lab.root, name));
  writeFileSync(small, linesOf(4096));
  writeFileSync(mib, linesOf(2 ** 20));
  for (let part = 0; part < 64; part++) appendFileSync(gib, linesOf(2 ** 24));
  writeFileSync(long, "x".repeat(50e6));
  const [server, peer] = await Promise.all([lab.bulkhead(), lab.serverFilesystem()]);
  const reads = (args, expected) => () =>
    timeEach(25, async () => assert.equal((await server.call("fs_read", args)).text, expected));
  const peerReads = () => timeEach(25, () => peer.call("read_text_file", { path: small }));
  const tailOf = (path) => reads({ path, offset: -20 }, line.repeat(20));

  const times = await lab.medians(
    80,
    { ours: reads({ path: small }, linesOf(4096)), longTail: tailOf(gib) },
    { theirs: peerReads, shortTail: tailOf(mib) },
  );

  await server.call("fs_read", { path: gib, offset: 2 ** 24 });
  await server.call("fs_search", { pattern: "absent" });
  let bytes = 0;
  for (let page = { truncated: true }; page.truncated; bytes += page.text.length) {
    page = await server.call("fs_read", { path: long, max_bytes: 65536, cursor: page.next_cursor });
  }
  assert.equal(bytes, 50e6);

  return [
    {
      name: "4 KiB `fs_read`",
      value: times.ours,
      unit: "ms",
      versus: { name: "server-filesystem", value: times.theirs },
      maxRatio: 0.2,
      headline: "Time of a 4 KiB fs_read",
    },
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

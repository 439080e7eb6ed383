import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { peakRssMib, statusOf } from "../support/proc.mjs";
import { timeEach } from "../support/timing.mjs";

const headers = "/usr/include";

/** Every match, over as many pages as that takes. */
async function countMatches(server, args) {
  let count = 0;
  for (let page = { truncated: true }; page.truncated; count += page.matches.length) {
    const budgets = { max_results: 5000, max_bytes: 65536, cursor: page.next_cursor };
    page = await server.call("fs_search", { ...args, ...budgets });
  }
  return count;
}

async function besideRipgrep(lab, server, kind, pattern) {
  const rg = () => execFileSync(lab.ripgrep, ["--no-config", "--hidden", "-n", pattern, headers]);
  const expected = rg().toString().split("\n").length - 1;
  const findAll = async () => assert.equal(await countMatches(server, { pattern, path: headers }), expected);
  const { ours, theirs } = await lab.medians(15, { ours: () => timeEach(1, findAll) }, { theirs: () => timeEach(1, rg) });
  const versus = { name: "`rg`", value: theirs };
  return { name: `Search of the headers, ${kind}`, value: ours, unit: "ms", versus, maxRatio: 0.7, headline: `Time of a ${kind} search` };
}

function plant(folder, files, perFolder = 100) {
  for (let file = 0; file < files; file++) {
    const parent = join(folder, `${Math.floor(file / perFolder)}`);
    if (file % perFolder === 0) mkdirSync(parent, { recursive: true });
    writeFileSync(join(parent, `${file}.txt`), `${"some text\n".repeat(50)}file ${file}\n`);
  }
  execFileSync("sync", ["--file-system", folder]); // Or it is written back while we time.
}

/** Every page of the names in one folder, at two sizes. */
async function flatFolders(lab, server) {
  const lists = (files) => {
    const path = `flat-${files}`;
    plant(join(lab.root, path), files, files);
    return () => timeEach(1, async () => assert.equal(await countMatches(server, { path }), files));
  };
  const { small, large } = await lab.medians(9, { large: lists(200_000) }, { small: lists(20_000) });
  const versus = { name: "of 20,000", value: small };
  return { name: "All pages of a folder of 200,000", value: large, unit: "ms", versus, maxRatio: 15 };
}

/** Searches of the system headers, and of trees of two sizes. */
export async function search(lab) {
  const server = await lab.bulkhead("state", ["--root", lab.root, "--root", headers]);
  const literal = await besideRipgrep(lab, server, "literal", "pthread_mutex_lock");
  const regex = await besideRipgrep(lab, server, "regex", String.raw`\b[a-z]+_mutex_[a-z]+\s*\(`);

  plant(join(lab.root, "small"), 10_000);
  plant(join(lab.root, "large"), 100_000);
  const searches = (path) => () =>
    timeEach(1, async () => assert.equal(await countMatches(server, { pattern: "file 7$", path }), 1));
  const { small, large } = await lab.medians(9, { large: searches("large") }, { small: searches("small") });

  return [
    literal,
    regex,
    {
      name: "Search of 100,000 files",
      value: large,
      unit: "ms",
      versus: { name: "of 10,000", value: small },
      maxRatio: 12,
    },
    {
      name: "Peak RSS after those searches",
      value: peakRssMib(statusOf(server.pid)),
      unit: "MiB",
      max: 64,
    },
    await flatFolders(lab, server),
  ];
}

// Searches and listings. A budget that runs out must lose nothing: the pages add up to the whole.
import assert from "node:assert/strict";

import { seq } from "../interop/support/expect.mjs";
import { served } from "./support/rig.mjs";
import { assertBetween, assertSame, KiB, MiB, times, tryLimits } from "./support/rows.mjs";

const roomy = `files.max_bytes = ${16 * MiB}`;

/** Each tool's answer to a root with that many notes which link to one. */
const listings = {
  fs_search: { args: { pattern: "index" }, field: "matches" },
  fs_tree: { args: { depth: 1, path: "notes" }, field: "entries" },
  fs_related: { args: { path: "index.md" }, field: "items" },
};

async function listed({ mcp, rig }, tool, count, budget) {
  rig.write({ "index.md": "", "notes/1.md": "[up](../index.md)\n" });
  rig.link("notes/1.md", times(count - 1, (index) => `notes/${index + 2}.md`));
  const { args, field } = listings[tool];
  const pages = await mcp.pages(tool, { ...args, ...budget });
  const paths = pages.flatMap((page) => page[field]).map(({ path }) => path);
  assert.deepEqual([paths.length, new Set(paths).size], [count, count]);
  return pages.map((page) => ({ count: page[field].length, hit: page.budget_hit }));
}

const budgetRows = Object.keys(listings).flatMap((tool) => [
  {
    limit: `a page of ${tool} has 5000 results`,
    settings: roomy,
    within: async (given) => assert.equal((await listed(given, tool, 5000, { max_results: 5000, max_bytes: 16 * MiB }))[0].count, 5000),
    past: async (given) => assert.deepEqual((await listed(given, tool, 5001, { max_results: 5001, max_bytes: 16 * MiB }))[0], { count: 5000, hit: "results" }),
  },
  {
    limit: `a page of ${tool} visits files.max_scanned entries`,
    settings: "files = { max_scanned = 100, default_scanned = 100 }",
    async past(given) {
      const pages = await listed(given, tool, 1000, { max_scanned: 10_000 });
      assert.ok(pages.some(({ hit }) => hit === "scan") && pages.every(({ count }) => count <= 100));
    },
  },
  {
    limit: `a page of ${tool} has max_bytes`,
    past: async (given) => assert.equal((await listed(given, tool, 1000, { max_bytes: KiB }))[0].hit, "bytes"),
  },
]);

function searchAcrossLines({ mcp, rig }, bytes) {
  rig.write({ "big.txt": "one\ntwo\n".padStart(bytes, "filler.\n") });
  return mcp.call("fs_search", { pattern: "one\\ntwo", multiline: true });
}

tryLimits(served, [
  ...budgetRows,
  {
    limit: "a count that runs out of time goes on in the next page",
    async past({ mcp, rig }) {
      rig.write({ "big.txt": "a match\n".repeat(2_000_000) });
      const pages = await mcp.pages("fs_search", { pattern: "m.tch", count: true, timeout_ms: 1 });
      assert.equal(pages[0].budget_hit, "time");
      assert.equal(pages.flatMap(({ matches }) => matches).reduce((sum, { count }) => sum + count, 0), 2_000_000);
    },
  },
  {
    limit: "a match has 10 lines of context",
    async past({ mcp, rig }) {
      rig.write({ "big.txt": seq(100) });
      const [{ before, after }] = (await mcp.call("fs_search", { pattern: "^50$", context: 11 })).matches;
      assert.deepEqual([before.length, after.length], [10, 10]);
    },
  },
  {
    limit: "a search across lines takes a file of 4 MiB",
    within: async (given) => assert.equal((await searchAcrossLines(given, 4 * MiB)).matches.length, 1),
    async past(given) {
      const { matches, notes } = await searchAcrossLines(given, 4 * MiB + 1);
      assert.deepEqual(matches, []);
      assert.match(notes.join(), /big\.txt/);
    },
  },
  {
    limit: "a search across lines names a file that is too large for a long pattern",
    async past({ mcp, rig }) {
      rig.write({ "big.py": "class Foo:\n  def run(self):\n".padStart(3 * MiB, "# filler\n") });
      const { matches, notes } = await mcp.call("fs_search", { pattern: "class \\w+.*:\\n(.*\\n){0,5}\\s+def run", multiline: true });
      assert.equal(matches.length, 0);
      assert.match(`${notes}`, /big\.py.*less for a long pattern/);
    },
  },
  {
    limit: "a match in a line of 64 MiB is found, and cut",
    async within({ mcp, rig }) {
      rig.write({ "big.txt": `${"x".repeat(64 * MiB)}needle\n` });
      const [{ text }] = (await mcp.call("fs_search", { pattern: "ne+dle" })).matches;
      assert.match(text, /needle/);
      assertBetween(6, text.length, 16 * KiB);
    },
  },
  {
    limit: "patterns and globs that multiply do not",
    async within({ mcp, rig }) {
      rig.write({ ["a".repeat(200)]: `${"a".repeat(100_000)}\n`, ".gitignore": `${"*a".repeat(40)}b\n` });
      assert.deepEqual((await mcp.call("fs_search", { pattern: "^(a+)+b$" })).matches, []);
      assert.deepEqual((await mcp.call("fs_search", { glob: `${"*a".repeat(40)}c` })).matches, []);
    },
    async past({ mcp }) {
      await mcp.refuses("invalid_argument", /pattern/, "fs_search", { pattern: "((a{1000}){1000}){1000}" });
      await mcp.refuses("invalid_argument", /glob|brace/, "fs_search", { glob: "{a,b}".repeat(100) });
    },
  },
  {
    limit: "a file is found below 200 folders",
    async within({ mcp, rig }) {
      const path = `${"d/".repeat(200)}deep.txt`;
      rig.write({ [path]: "needle\n" });
      assertSame((await mcp.call("fs_search", { pattern: "needle" })).matches[0].path, path);
    },
  },
  {
    limit: "fs_tree shows a project in about 2 KB",
    async past({ mcp, rig }) {
      rig.write({ seed: "" });
      rig.link("seed", times(10_000, (index) => `part${index % 30}/module${index % 300}/file${index}.c`));
      assertBetween(200, (await mcp.call("fs_tree")).content[0].text.length, 3000);
    },
  },
]);

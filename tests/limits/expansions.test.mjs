// What a short argument may come to once it is followed, repeated or written out.
import assert from "node:assert/strict";

import { served } from "./support/rig.mjs";
import { assertSame, KiB, times, tryLimits } from "./support/rows.mjs";

function chainOf(rig, links) {
  rig.bash(`echo end >0; for n in $(seq ${links}); do ln -s $((n - 1)) $n; done`);
  return { path: `${links}` };
}

const choices = (count) => ({ glob: `{${times(count, (index) => index)}}` });
const repeats = (characters) => ({ pattern: "a{1000}".repeat(4) + "a".repeat(characters - 4000) });
const referring = (bytes) => ({ command: "echo $((${#B_PATH} + ${#C_PATH}))", env: [`A=${"x".repeat(bytes - 100)}`, `REST=${"x".repeat(100)}`, "B_PATH=$A", "C_PATH=$REST"] });

async function linesOfMatch({ mcp, rig }, count) {
  rig.write({ "a.txt": `first\n${"more\n".repeat(count - 2)}last\n` });
  return (await mcp.call("fs_search", { pattern: "(?s)first.*last", multiline: true })).matches[0].text.split("\n");
}

async function treeOf({ mcp, rig }, depth) {
  rig.write({ [`${"d/".repeat(depth - 1)}file`]: "" });
  return (await mcp.call("fs_tree", { depth })).entries;
}

tryLimits(served, [
  {
    limit: "a path leads through 40 links",
    async within({ mcp, rig }) {
      assert.equal((await mcp.call("fs_read", chainOf(rig, 40))).text, "end\n");
      assert.equal((await mcp.call("shell_run", { command: "echo more >>40; cat 0" })).stdout, "end\nmore\n");
    },
    async past({ mcp, rig }) {
      await mcp.refuses("invalid_argument", /links/, "fs_read", chainOf(rig, 41));
      assert.match((await mcp.call("shell_run", { command: "echo more >>41" })).stderr, /Too many levels of symbolic links/);
      assert.equal(rig.read("0"), "end\n");
    },
  },
  {
    limit: "the braces of a glob make 256 patterns",
    async within({ mcp, rig }) {
      rig.write({ 0: "", 255: "", 256: "" });
      assert.deepEqual((await mcp.call("fs_search", choices(256))).matches.map(({ path }) => path), ["0", "255"]);
    },
    past: ({ mcp }) => mcp.refuses("invalid_argument", /`glob`.* 256 /, "fs_search", choices(257)),
  },
  {
    limit: "a pattern has 5000 characters once its repeats are written out",
    async within({ mcp, rig }) {
      rig.write({ "long.txt": "a".repeat(5000), "short.txt": "a".repeat(4999) });
      assert.deepEqual((await mcp.call("fs_search", repeats(5000))).matches.map(({ path }) => path), ["long.txt"]);
    },
    past: ({ mcp }) => mcp.refuses("invalid_argument", /5001 .* 5000/, "fs_search", repeats(5001)),
  },
  {
    limit: "a match across lines shows 40 of them",
    within: async (given) => assert.deepEqual((await linesOfMatch(given, 40)).slice(39), ["last"]),
    past: async (given) => assert.deepEqual((await linesOfMatch(given, 41)).slice(39), ["more [the match goes on]"]),
  },
  {
    limit: "fs_tree goes 64 levels down",
    within: async (given) => assert.match((await treeOf(given, 64))[63].path, /file$/),
    past: async (given) => assert.deepEqual((await treeOf(given, 65)).map(({ type }) => type), Array(64).fill("directory")),
  },
  {
    limit: "fs_edit makes 100,000 replacements",
    async past({ mcp, rig }) {
      const text = "old\n".repeat(100_001);
      rig.write({ "big.txt": text });
      await mcp.refuses("invalid_argument", /100,?000/, "fs_edit", { path: "big.txt", edits: [{ old: "old", new: "new", all: true }] });
      assertSame(rig.read("big.txt"), text);
    },
  },
  {
    limit: "the variables that env refers to come to less than 128 KiB",
    within: async ({ mcp }) => assert.equal((await mcp.call("shell_run", referring(128 * KiB - 1))).stdout, `${128 * KiB - 1}\n`),
    past: ({ mcp }) => mcp.refuses("invalid_argument", /refers to .* 131071 /, "shell_run", referring(128 * KiB)),
  },
]);

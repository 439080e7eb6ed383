// Reading, editing and deleting files.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { deflateSync, gzipSync } from "node:zlib";

import { assertFields, seq } from "../interop/support/expect.mjs";
import { served } from "./support/rig.mjs";
import { assertBetween, assertSame, KiB, MiB, nested, times, tryLimits } from "./support/rows.mjs";

const textOfSize = (bytes) => "first\n".padEnd(bytes, "some more words\n");
const editFirst = { path: "big.txt", edits: [{ old: "first", new: "FIRST" }] };

function chunk(type, data) {
  const whole = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
  whole.writeUInt32BE(data.length);
  const zipped = gzipSync(whole.subarray(4, -4), { level: 0 }); // Its trailer has the CRC, which early Node 20 offers no other way.
  whole.writeUInt32BE(zipped.readUInt32LE(zipped.length - 8), whole.length - 4);
  return whole;
}

/** A black picture, which a chunk that readers skip can pad to a size. */
function png(width, height, bytes) {
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0]);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  const parts = [Buffer.from("89504e470d0a1a0a", "hex"), chunk("IHDR", header), chunk("IDAT", deflateSync(Buffer.alloc((width + 1) * height), { level: 1 })), chunk("IEND", Buffer.alloc(0))];
  if (bytes) parts.splice(3, 0, chunk("paDd", Buffer.alloc(bytes - Buffer.concat(parts).length - 12)));
  return Buffer.concat(parts);
}

async function imageOf({ mcp, rig }, picture) {
  rig.write({ "picture.png": picture });
  const { content } = await mcp.call("fs_read", { path: "picture.png" });
  return Buffer.from(content.find(({ type }) => type === "image").data, "base64");
}

function refusesImage({ mcp, rig }, picture, words) {
  rig.write({ "picture.png": picture });
  return mcp.refuses("invalid_argument", words, "fs_read", { path: "picture.png" });
}

/** Makes a JSON file of that size unparsable, and returns the warnings. */
async function breakJson({ mcp, rig }, bytes) {
  rig.write({ "data.json": `[true${" ".repeat(bytes - 6)}]` });
  return (await mcp.call("fs_edit", { path: "data.json", edits: [{ old: "true", new: "tru," }] })).warnings;
}

function folderOf(rig, entries) {
  rig.write({ seed: "" });
  rig.link("seed", times(entries, (index) => `many/${index}`));
}

tryLimits(served, [
  {
    limit: "fs_read takes a file of any size",
    async within({ mcp, rig }) {
      // Mostly a hole, and larger than the cap on memory.
      rig.bash("seq 100000 >big.txt; truncate -s 3G big.txt; seq 100000 >>big.txt");
      assert.equal((await mcp.call("fs_read", { path: "big.txt", offset: 99_999, limit: 1 })).text, "99999\n");
      assert.equal((await mcp.call("fs_read", { path: "big.txt", offset: -2 })).text, "99999\n100000\n");
    },
  },
  {
    limit: "a page of fs_read has 64 KiB",
    async within({ mcp, rig }) {
      rig.write({ "big.txt": textOfSize(64 * KiB) });
      assertSame((await mcp.call("fs_read", { path: "big.txt", max_bytes: 64 * KiB })).text, textOfSize(64 * KiB));
    },
    async past({ mcp, rig }) {
      for (const text of [textOfSize(64 * KiB + 1), seq(1_000_000), "é".repeat(4 * MiB)]) {
        rig.write({ "big.txt": text });
        const pages = await mcp.pages("fs_read", { path: "big.txt", max_bytes: MiB });
        assertFields(pages[0], { truncated: true, budget_hit: "bytes" });
        assert.ok(pages.every((page) => Buffer.byteLength(page.text) <= 64 * KiB));
        assertSame(pages.map((page) => page.text).join(""), text);
      }
    },
  },
  {
    limit: "fs_read_many shares max_bytes among its files",
    async past({ mcp, rig }) {
      const paths = times(100, (index) => `${index}.txt`);
      rig.write(Object.fromEntries(paths.map((path) => [path, seq(1000)])));
      const texts = (await mcp.pages("fs_read_many", { paths })).map(({ files }) => files.map(({ text }) => text).join(""));
      assert.ok(texts.every((text) => text.length <= 16 * KiB));
      assertSame(texts.join(""), seq(1000).repeat(100));
    },
  },
  {
    limit: "fs_edit changes a file of 16 MiB",
    async within({ mcp, rig }) {
      // Empty lines are the worst case for whatever is kept for each line.
      for (const text of [textOfSize(16 * MiB), "first".padEnd(16 * MiB, "\n")]) {
        rig.write({ "big.txt": text });
        await mcp.call("fs_edit", editFirst);
        assertSame(rig.read("big.txt"), text.replace("first", "FIRST"));
      }
    },
    async past({ mcp, rig }) {
      rig.write({ "big.txt": textOfSize(16 * MiB + 1) });
      await mcp.refuses("invalid_argument", /max_edit_bytes/, "fs_edit", editFirst);
    },
  },
  {
    limit: "fs_edit makes many replacements, but no file above files.max_edit_bytes",
    async within({ mcp, rig }) {
      rig.write({ "big.txt": "old line\n".repeat(100_000) });
      assert.equal((await mcp.call("fs_edit", { path: "big.txt", edits: [{ old: "old", new: "newer", all: true }] })).replacements, 100_000);
      assertSame(rig.read("big.txt"), "newer line\n".repeat(100_000));
    },
    async past({ mcp, rig }) {
      rig.write({ "big.txt": "a\n".repeat(50_000) });
      await mcp.refuses("invalid_argument", /max_edit_bytes/, "fs_edit", { path: "big.txt", edits: [{ old: "a", new: "b".repeat(MiB), all: true }] });
    },
  },
  {
    limit: "fs_edit explains a miss in a file of 16 MiB",
    async within({ mcp, rig }) {
      for (const line of ["some more words\n", "\n"]) {
        rig.write({ "big.txt": "".padEnd(16 * MiB, line) });
        const { error } = await mcp.attempt("fs_edit", { path: "big.txt", edits: [{ old: `${line.repeat(200)}absent\n`, new: "" }] });
        assert.match(error.message, /not in the file/);
      }
    },
  },
  {
    limit: "fs_delete takes a folder of 50,000 entries",
    settings: "files.default_timeout_ms = 30000",
    async within({ mcp, rig }) {
      folderOf(rig, 50_000);
      assertFields((await mcp.call("fs_delete", { path: "many", recursive: true })).changes, { deleted: 50_000, undoable: true });
      assert.ok(!existsSync(join(rig.root, "many")));
    },
    async past({ mcp, rig }) {
      folderOf(rig, 50_001);
      assert.equal((await mcp.refuses("invalid_argument", /50,?000/, "fs_delete", { path: "many", recursive: true })).changes, undefined);
    },
  },
  {
    limit: "a picture has 70 million pixels",
    within: async (given) => assertBetween(1, (await imageOf(given, png(10_000, 7000))).length, 3 * MiB),
    past: (given) => refusesImage(given, png(10_000, 7001), /70 million|70,?000,?000/),
  },
  {
    limit: "a picture's file has 64 MiB",
    within: async (given) => assertBetween(1, (await imageOf(given, png(100, 100, 64 * MiB))).length, 3 * MiB),
    past: (given) => refusesImage(given, png(100, 100, 64 * MiB + 1), /64 MiB|67108864/),
  },
  {
    limit: "a picture of over 3 MiB is made smaller",
    within: async (given) => assert.equal((await imageOf(given, png(100, 100, 3 * MiB))).length, 3 * MiB),
    past: async (given) => assertBetween(1, (await imageOf(given, png(100, 100, 3 * MiB + 1))).length, 3 * MiB),
  },
  {
    limit: "the syntax of a file of 2 MiB is checked",
    within: async (given) => assert.match(JSON.stringify(await breakJson(given, 2 * MiB)), /data\.json:1/),
    past: async (given) => assert.equal(await breakJson(given, 2 * MiB + 1), undefined),
  },
  {
    limit: "deep nesting does not stop a write whose syntax is checked",
    async past({ mcp, rig }) {
      const text = `${nested(1_000_000)}]`;
      for (const [path, before, start] of [["a.json", "[]", ""], ["a.yaml", "[]", ""], ["a.toml", "a = []", "a = "]]) {
        rig.write({ [path]: before });
        await mcp.call("fs_write", { path, text: start + text });
        assertSame(rig.read(path), start + text);
      }
    },
  },
]);

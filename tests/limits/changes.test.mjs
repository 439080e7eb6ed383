// How much is kept for undo, and how large a change can be shown and merged.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";

import { assertFields, seq } from "../interop/support/expect.mjs";
import { served } from "./support/rig.mjs";
import { assertBetween, assertSame, KiB, MiB, tryLimits } from "./support/rows.mjs";

const small = `changes.max_bytes = ${4 * MiB}`;
const changeBy = async (mcp, command) => (await mcp.finish({ command })).changes;

/** Equal contents are kept once, so these differ. */
async function overwrite({ mcp, rig }, path, bytes) {
  const text = randomBytes(bytes / 2).toString("hex");
  rig.write({ [path]: text });
  return { text, ...(await changeBy(mcp, `echo lost >${path}`)) };
}

/** Edits the first line through the server and the last behind its back. Returns the first edit. */
async function editBothEnds({ mcp, rig }, bytes, filler) {
  const middle = "\n".padStart(bytes - 8, filler);
  rig.write({ "big.txt": `one\n${middle}two\n` });
  const { change_id } = (await mcp.call("fs_edit", { path: "big.txt", edits: [{ old: "one", new: "ONE" }] })).changes;
  rig.write({ "big.txt": `ONE\n${middle}TWO\n` });
  return { undo: { change_id }, merged: `one\n${middle}TWO\n` };
}

async function diffOfEnds({ mcp, rig }, lines) {
  rig.write({ "big.txt": "\n".repeat(lines) });
  const { change_id } = await changeBy(mcp, "sed -i '1s/^/a/; $s/^/z/' big.txt");
  return (await mcp.call("fs_changes", { change_id, diff: true })).diff;
}

tryLimits(served, [
  {
    limit: "a change of 5000 files is listed in pages, and undone",
    async within({ mcp, rig }) {
      rig.bash("mkdir many; cd many; seq 5000 | split -l 1 -a 4");
      const { change_id, deleted, paths } = await changeBy(mcp, "rm many/*");
      assert.ok(deleted === 5000 && paths.length <= 20);
      assert.equal((await mcp.pages("fs_changes", { change_id })).flatMap((page) => page.paths).length, 5000);
      await mcp.call("fs_undo", { change_id });
      assertSame(readdirSync(join(rig.root, "many")).sort().map((name) => rig.read(`many/${name}`)).join(""), seq(5000));
    },
  },
  {
    limit: "the diff of a file whose 200,000 lines have all moved fits a page",
    async past({ mcp, rig }) {
      rig.write({ "big.txt": seq(200_000) });
      const { change_id } = await changeBy(mcp, "seq 200000 -1 1 >big.txt");
      const { diff, truncated } = await mcp.call("fs_changes", { change_id, diff: true });
      assert.ok(truncated && diff.length > 0 && diff.length <= 16 * KiB);
    },
  },
  {
    limit: "a diff is made of up to 500,000 lines",
    within: async (given) => assert.match(await diffOfEnds(given, 500_000), /^\+a$.*^\+z$/ms),
    past: async (given) => assert.match(await diffOfEnds(given, 500_001), /over 500000 lines/),
  },
  {
    limit: "a change keeps both ends of its command's output, of 4 KiB at most",
    async past({ mcp }) {
      const { change_id } = (await mcp.call("shell_run", { command: "touch new; seq 3000" })).changes;
      const { output } = await mcp.call("fs_changes", { change_id });
      assert.match(output, /^1\n2\n.*\n3000\n?$/s);
      assertBetween(2 * KiB, output.length, 8.5 * KiB);
    },
  },
  {
    limit: "a copy fits in changes.max_bytes",
    settings: small,
    async within(given) {
      const { change_id, text } = await overwrite(given, "big.txt", 3 * MiB);
      await given.mcp.call("fs_undo", { change_id });
      assertSame(given.rig.read("big.txt"), text);
    },
    async past(given) {
      const change = await overwrite(given, "big.txt", 4 * MiB + 2);
      assertFields(change, { undoable: false, not_kept: ["big.txt"] });
      await given.mcp.refuses("conflict", /partial/, "fs_undo", { change_id: change.change_id });
    },
  },
  {
    limit: "the oldest changes make room",
    settings: small,
    async past(given) {
      const [oldest, newest] = [await overwrite(given, "a.txt", 3 * MiB), await overwrite(given, "b.txt", 3 * MiB)];
      await given.mcp.refuses("not_found", /kept|no change/, "fs_undo", { change_id: oldest.change_id });
      await given.mcp.call("fs_undo", { change_id: newest.change_id });
      assertSame(given.rig.read("b.txt"), newest.text);
    },
  },
  {
    limit: "a journal holds half of changes.max_bytes",
    settings: `changes.max_bytes = ${MiB}`,
    within: async ({ mcp }) => assertFields(await changeBy(mcp, "seq 200 | xargs touch"), { created: 200, undoable: true }),
    async past({ mcp, rig }) {
      const { changes, content } = await mcp.finish({ command: "seq -f %0200.0f 3000 | xargs touch" });
      assert.equal(changes.undoable, false);
      assert.match(content[0].text, /at least/);
      assert.equal(readdirSync(rig.root).length, 3000);
    },
  },
  {
    limit: "an undo merges a file of 4 MiB, or of 500,000 lines",
    async within(given) {
      for (const [bytes, filler] of [[4 * MiB, "some more words\n"], [500_000, "\n"]]) {
        const { undo, merged } = await editBothEnds(given, bytes, filler);
        assert.deepEqual((await given.mcp.call("fs_undo", undo)).merged, ["big.txt"]);
        assertSame(given.rig.read("big.txt"), merged);
      }
    },
    async past(given) {
      await given.mcp.refuses("conflict", /big\.txt/, "fs_undo", (await editBothEnds(given, 4 * MiB + 1, "some more words\n")).undo);
      await given.mcp.refuses("conflict", /big\.txt/, "fs_undo", (await editBothEnds(given, 4 * MiB, "\n")).undo);
    },
  },
]);

// Paths and trees at which a search's cursor and an undo's look for hard links end.
import assert from "node:assert/strict";

import { served } from "./support/rig.mjs";
import { KiB, times, tryLimits } from "./support/rows.mjs";

/** Rewrites a file whose other name is the root's last entry, and undoes that. Returns the paths that the undo lists. */
async function undoWithTwin({ mcp, rig }, fillers) {
  rig.write({ file: "old\n", even: "", odd: "" });
  for (const name of ["even", "odd"]) rig.link(name, times(fillers / 2, (index) => `${name}s/${index}`)); // A file has at most 65,000 names.
  rig.link("file", ["one/two/twin"]);
  const { change_id } = (await mcp.finish({ command: "echo new > file" })).changes;
  const { changes } = await mcp.call("fs_undo", { change_id });
  assert.deepEqual([rig.read("file"), rig.read("one/two/twin")], ["old\n", "old\n"]);
  return changes.paths.map(({ path }) => path);
}

tryLimits(served, [
  {
    limit: "a cursor has 8 KiB, which holds the longest path",
    async within({ mcp, rig }) {
      const folder = `${"d".repeat(199)}/`.repeat(20);
      rig.write({ [`${folder}a`]: "needle", [`${folder}b`]: "needle" });
      const pages = await mcp.pages("fs_search", { pattern: "needle", max_results: 1 });
      assert.deepEqual(pages.map(({ matches }) => matches[0].path), [`${folder}a`, `${folder}b`]);
      await mcp.refuses("invalid_argument", /not a next_cursor/, "fs_search", { pattern: "needle", cursor: "c".repeat(8 * KiB) });
    },
    past: ({ mcp }) => mcp.refuses("invalid_argument", /cursor.* 8192/, "fs_search", { pattern: "needle", cursor: "c".repeat(8 * KiB + 1) }),
  },
  {
    limit: "an undo looks for a file's other names in 100,000 entries",
    within: async (given) => assert.deepEqual(await undoWithTwin(given, 99_990), ["file", "one/two/twin"]),
    past: async (given) => assert.deepEqual(await undoWithTwin(given, 99_994), ["file"]),
  },
]);

// How far an undo looks into a repository for later work.
import assert from "node:assert/strict";

import { indexOf } from "./support/git-index.mjs";
import { served } from "./support/rig.mjs";
import { MiB, tryLimits } from "./support/rows.mjs";

const start = "git init -q; git config user.name Ann; git config user.email ann@example.org; git commit -qm first --allow-empty";

/** The user names the command's commit by a ref that lies so deep below `refs`. The commit must outlast the undo. */
const keepsCommitOfRef = (depth) => async ({ mcp, rig }) => {
  rig.bash(start);
  const { change_id } = (await mcp.finish({ command: "echo 1 > f; git add f; git commit -qm second" })).changes;
  const ref = `refs/${"a/".repeat(depth - 1)}keep`;
  rig.bash(`git update-ref ${ref} HEAD`);
  await mcp.call("fs_undo", { change_id });
  rig.bash(`git fsck; git show ${ref}:f; test ! -e f`);
};

/** A command stages a file, and the index is then written again with other times only, as by `git status`. */
async function stagedThenRefreshed({ mcp, rig }, bytes) {
  rig.bash(start);
  const staged = indexOf(bytes, "a", "z");
  rig.write({ ".git/index": indexOf(1024, "a", "y"), ".git/next": staged });
  const { change_id } = (await mcp.finish({ command: "cp .git/next .git/index.lock; mv .git/index.lock .git/index" })).changes;
  rig.write({ ".git/index.lock": staged.fill(1, 12, 16) });
  rig.bash("mv .git/index.lock .git/index");
  return { change_id };
}

tryLimits(served, [
  { limit: "an undo sees a later ref 32 levels deep, and takes a deeper folder for one", within: keepsCommitOfRef(32), past: keepsCommitOfRef(33) },
  {
    limit: "an undo knows a refreshed index of 64 MiB",
    async within(given) {
      await given.mcp.call("fs_undo", await stagedThenRefreshed(given, 64 * MiB));
      assert.equal(given.rig.read(".git/index"), indexOf(1024, "a", "y").toString());
    },
    past: async (given) => given.mcp.refuses("conflict", /\.git\/index/, "fs_undo", await stagedThenRefreshed(given, 64 * MiB + 8)),
  },
]);

// Files that the program reads by itself: rules, notes, secrets and settings.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { served } from "./support/rig.mjs";
import { KiB, MiB, tryLimits } from "./support/rows.mjs";
import { reading } from "./support/setting-rows.mjs";

/** What counts comes last, after comments. */
const endingIn = (text, bytes) => `\n${text}`.padStart(bytes, "#".repeat(79) + "\n");

function withSecretOf(rig, bytes) {
  const file = join(rig.folder, "secret");
  writeFileSync(file, "s".repeat(bytes), { mode: 0o600 });
  writeFileSync(rig.flags[1], `sandbox.credentials.TOKEN = { secret = "file:${file}", hosts = ["far.example"] }`);
  return rig.attempt("call", "shell_run", "command=echo ${TOKEN:+given}");
}

tryLimits(served, [
  {
    limit: "a file of ignore rules has 1 MiB",
    async within({ mcp, rig }) {
      rig.bash("git init -q");
      rig.write({ ".gitignore": endingIn("*.log\n", MiB), ".git/info/exclude": endingIn("*.out\n", MiB), "a.log": "needle", "a.out": "needle", "a.txt": "needle" });
      assert.deepEqual((await mcp.call("fs_search", { pattern: "needle" })).matches.map(({ path }) => path), ["a.txt"]);
    },
  },
  {
    limit: "the guard follows 10 files of a repository's settings",
    async within({ mcp, rig }) {
      rig.bash("git init -q; mkdir hooks; for n in {1..9}; do touch .git/$n; git config --add include.path $n; done; git config -f .git/9 core.hooksPath hooks");
      assert.match((await mcp.call("shell_run", { command: "touch hooks/pre-commit" })).blocked[0].remedy, /git would run/);
    },
  },
  {
    limit: "fs_related reads 1 MiB of a file",
    async within({ mcp, rig }) {
      rig.write({ "index.md": "", "note.md": endingIn("[up](index.md)", MiB) });
      assert.deepEqual((await mcp.call("fs_related", { path: "index.md" })).items.map(({ path }) => path), ["note.md"]);
    },
  },
]);

tryLimits(reading, [
  {
    limit: "a secret's file has 64 KiB",
    within: ({ rig }) => assert.match(withSecretOf(rig, 64 * KiB).said, /^given\n/),
    past({ rig }) {
      const { status, said } = withSecretOf(rig, 64 * KiB + 1);
      assert.match(said, /secret.* 65536 bytes/);
      assert.notEqual(status, 0);
    },
  },
  {
    limit: "a settings file has 64 MiB",
    within: ({ accepts }) => accepts(endingIn("jobs.retention_days = 1", 64 * MiB)),
    past: ({ refuses }) => refuses(endingIn("jobs.retention_days = 1", 64 * MiB + 1), /config\.toml.* 64 MiB/),
  },
  {
    limit: "a key of the settings has 10,000 parts",
    within: ({ refuses }) => refuses(`${"a.".repeat(9999)}a = 1`, /config\.toml:1: (?!.*parts)/),
    past: ({ refuses }) => refuses(`${"a.".repeat(10_000)}a = 1`, /config\.toml:1: .* 10000 parts/),
  },
]);

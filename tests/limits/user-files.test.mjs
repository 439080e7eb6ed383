// Files that the program reads by itself: rules, notes, secrets and settings.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { served } from "./support/rig.mjs";
import { KiB, MiB, tryLimits } from "./support/rows.mjs";
import { reading } from "./support/setting-rows.mjs";

/** What counts comes last, after comments. */
const endingIn = (text, bytes) => `\n${text}`.padStart(bytes, "#".repeat(79) + "\n");

/** Scripts after which the last of git's settings names a folder of hooks. */
const including = (count, file) => `for n in {1..${count}}; do : > ${file}$n; git config -f ${file} --add include.path "$(basename ${file})$n"; done
  git config -f ${file}${count} core.hooksPath hooks`;
const settingsOf = (bytes) => `{ yes '# filler' | head -c ${bytes}; printf '\\n[core]\\nhooksPath = hooks\\n'; } | tail -c ${bytes} | sed '1s/./#/' > .git/config`;

async function refusesHook({ mcp, rig }, script, remedy) {
  rig.bash(`git init -q; mkdir -p hooks; ${script}`);
  const { exit_code, blocked } = await mcp.call("shell_run", { command: "touch hooks/pre-commit" });
  assert.equal(exit_code, 1);
  assert.match(blocked[0].remedy, remedy);
}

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
    async past({ mcp, rig }) {
      const rules = `*.log\n${endingIn("*.out\n", MiB - 1)}`; // The limit falls after the last star.
      rig.write({ ".gitignore": rules, ".git/info/exclude": rules, "a.log": "needle", "a.out": "needle", "a.txt": "needle" });
      rig.bash("git init -q");
      assert.deepEqual((await mcp.call("fs_search", { pattern: "needle" })).matches.map(({ path }) => path), ["a.out", "a.txt"]);
      assert.deepEqual((await mcp.call("shell_run", { command: "mkdir d; touch d/new" })).changes.paths, [{ kind: "created", path: "d/new" }]);
    },
  },
  {
    limit: "a repository's settings have 100 files",
    within: (given) => refusesHook(given, including(99, ".git/config"), /git would run/),
    past: (given) => refusesHook(given, including(100, ".git/config"), /over 100 files/),
  },
  {
    limit: "a file of git's settings has 16 MiB",
    within: (given) => refusesHook(given, settingsOf(16 * MiB), /git would run/),
    past: (given) => refusesHook(given, settingsOf(16 * MiB + 1), /over 16 MiB/),
  },
  {
    limit: "the user's git settings have 100 files",
    within: (given) => refusesHook(given, including(98, "~/.gitconfig"), /git would run/),
    async past({ mcp, rig }) {
      rig.bash(including(100, "~/.gitconfig"));
      for (const [tool, args] of [["shell_run", { command: "touch new" }], ["fs_write", { path: "new", text: "" }]]) {
        assert.match((await mcp.attempt(tool, args)).error.message, /over 100 files/);
      }
      rig.bash("rm ~/.gitconfig");
    },
  },
  {
    limit: "fs_related reads 1 MiB of a file",
    async within({ mcp, rig }) {
      rig.write({ "index.md": "", "note.md": endingIn("[up](index.md)", MiB) });
      assert.deepEqual((await mcp.call("fs_related", { path: "index.md" })).items.map(({ path }) => path), ["note.md"]);
    },
    async past({ mcp, rig }) {
      rig.write({ "index.md": "", "note.md": endingIn("[up](index.md)", MiB + 1) });
      for (const path of ["index.md", "note.md"]) assert.match((await mcp.call("fs_related", { path })).content[0].text, /first 1 MiB of "note.md"/);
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

// How much of git's own files a search reads, to learn what is ignored and what is tracked.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { indexOf } from "./support/git-index.mjs";
import { served } from "./support/rig.mjs";
import { KiB, MiB, times, tryLimits } from "./support/rows.mjs";

const search = (mcp) => mcp.call("fs_search", { pattern: "needle" });
const excludes = "[core]\nexcludesFile = ~/rules\n";

/** Settings that lead to `excludes` hide a.log. Past a limit they are unread, so it is found. */
const finds = (expected, settingsOf) => async ({ mcp, rig }) => {
  rig.bash("git init -q");
  rig.write({ "a.log": "needle", "a.txt": "needle" });
  for (const [name, text] of Object.entries({ rules: "*.log\n", ...settingsOf(rig) })) writeFileSync(join(rig.env.HOME, name), text);
  assert.deepEqual((await search(mcp)).matches.map(({ path }) => path), expected);
};
const heeds = (settingsOf) => finds(["a.txt"], settingsOf);
const misses = (settingsOf) => finds(["a.log", "a.txt"], settingsOf);

const chainOf = (files) => () => Object.fromEntries(times(files, (index) => [index === 0 ? ".gitconfig" : `part${index}`, index + 1 < files ? `[include]\npath = part${index + 1}\n` : excludes]));

const excludesEndingAt = (bytes) => () => ({ ".gitconfig": `\n${excludes}`.padStart(bytes, "#".repeat(79) + "\n") });

/** Only the last remote meets the condition. */
const remotes = (count, bytes = 40) => (rig) => {
  const urls = [...times(count - 1, (index) => `https://other.example/${index}`), "https://work.example/".padEnd(bytes, "x")];
  rig.write({ ".git/config": urls.map((url, index) => `[remote "r${index}"]\nurl = ${url}\n`).join("") });
  return { ".gitconfig": '[includeIf "hasconfig:remote.*.url:https://work.example/**"]\npath = work\n', work: excludes };
};

/** Both files are ignored but tracked, as the index's first and last entries. */
function searchTracked({ mcp, rig }, bytes) {
  rig.bash("git init -q");
  rig.write({ ".git/index": indexOf(bytes, "a.log", "z.log"), ".gitignore": "*.log\n", "a.log": "needle", "z.log": "needle" });
  return search(mcp);
}

tryLimits(served, [
  { limit: "a walk reads git's settings from 10 files", within: heeds(chainOf(10)), past: misses(chainOf(11)) },
  { limit: "a walk reads 1 MiB of a file of git's settings", within: heeds(excludesEndingAt(MiB)), past: misses(() => ({ ".gitconfig": `${excludesEndingAt(MiB + 1)()[".gitconfig"].trimEnd()}-other\n` })) },
  { limit: "a walk tries conditions on 32 remotes", within: heeds(remotes(32)), past: misses(remotes(33)) },
  { limit: "a walk tries conditions on a URL of 1 KiB", within: heeds(remotes(1, KiB)), past: misses(remotes(1, KiB + 1)) },
  {
    limit: "a walk reads 128 MiB of git's index",
    within: async (given) => assert.deepEqual((await searchTracked(given, 128 * MiB)).matches.map(({ path }) => path), ["a.log", "z.log"]),
    async past(given) {
      const { matches, content } = await searchTracked(given, 128 * MiB + 64);
      assert.deepEqual(matches.map(({ path }) => path), ["a.log"]);
      assert.match(content[0].text, /skipped: 1 ignored/);
    },
  },
]);

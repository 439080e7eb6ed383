// Files that the program keeps or rewrites: a client's settings, the known roots and the incidents.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { served } from "./support/rig.mjs";
import { assertSame, jsonOfSize, KiB, MiB, tryLimits } from "./support/rows.mjs";
import { reading } from "./support/setting-rows.mjs";

function addToClient({ rig }, bytes, mark = "") {
  const file = join(rig.root, ".cursor/mcp.json");
  const before = mark + jsonOfSize(bytes - Buffer.byteLength(mark), (notes) => ({ notes }));
  mkdirSync(join(rig.root, ".cursor"));
  writeFileSync(file, before);
  return { ...rig.attempt("client-config", "cursor", "--write"), before, after: readFileSync(file, "utf8") };
}

/** Uses a folder as a root once the list has that many bytes with it, and again when a link has taken its place. */
function useSwappedRoot({ rig }, bytes) {
  const [folder, moved] = ["project", "moved"].map((name) => join(rig.root, name));
  const use = () => rig.attempt("call", "fs_tree", "--root", folder);
  mkdirSync(folder);
  mkdirSync(rig.state, { mode: 0o700 });
  writeFileSync(join(rig.state, "roots"), "\0".padStart(bytes - folder.length - 1, "/home/ann/an/earlier/project\0"));
  assert.equal(use().status, 0);
  renameSync(folder, moved);
  symlinkSync(moved, folder);
  return use();
}

async function incidentOf({ mcp, rig }, bytes) {
  const command = ": ".padEnd(bytes - 8, "x") + "; exit 3";
  assert.equal((await mcp.call("shell_run", { command })).exit_code, 3);
  const folder = join(rig.state, "incidents");
  return { command, noted: readFileSync(join(folder, readdirSync(folder)[0]), "utf8") };
}

tryLimits(reading, [
  {
    limit: "a client's settings file has 64 MiB",
    within(given) {
      const { status, said, before, after } = addToClient(given, 64 * MiB);
      assert.equal(status, 0, said);
      const { notes, mcpServers } = JSON.parse(after);
      assertSame(notes, JSON.parse(before).notes);
      assert.ok(mcpServers.bulkhead);
    },
    past(given) {
      const { status, said, before, after } = addToClient(given, 64 * MiB + 1, "\uFEFF");
      assert.notEqual(status, 0);
      assert.match(said, /mcp\.json is over the limit of 67108864 bytes/);
      assertSame(after, before);
    },
  },
  {
    limit: "the list of known roots is read whole, however long it is",
    within: (given) => assert.match(useSwappedRoot(given, 20 * MiB).said, /now leads through a link/),
  },
]);

tryLimits(served, [
  {
    limit: "an incident has 16 KiB of its command",
    async within(given) {
      const { command, noted } = await incidentOf(given, 16 * KiB);
      assert.ok(noted.includes(command) && !noted.includes("..."));
    },
    async past(given) {
      const { command, noted } = await incidentOf(given, 16 * KiB + 1);
      assert.ok(noted.includes(`${command.slice(0, -1)}...`));
    },
  },
]);

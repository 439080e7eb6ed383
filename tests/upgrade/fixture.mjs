// The whole of `home` as JSON, in a folder of the repository: a file for each LMDB store, and the rest in `files.json`.
import { execFileSync } from "node:child_process";
import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { dumpStore, loadStore } from "./lmdb.mjs";
import { home, state } from "./release.mjs";

const folder = fileURLToPath(new URL("0.2.0", import.meta.url));
const stores = ["store", "registry"];

function* entriesBelow(parent) {
  for (const name of readdirSync(join(home, parent)).sort()) {
    const path = join(parent, name);
    const found = lstatSync(join(home, path));
    const mode = (found.mode & 0o777).toString(8);
    if (found.isDirectory()) yield* [{ path, mode, kind: "folder" }, ...entriesBelow(path)];
    if (found.isFIFO()) yield { path, mode, kind: "fifo" };
    if (found.isFile() && !name.endsWith(".mdb")) yield { path, mode, kind: "file", text: readFileSync(join(home, path), "utf8") };
  }
}

/**
 * @param {object} history
 * @param {(text: string) => string} scrub Takes out what must not be committed.
 */
export function saveFixture(history, scrub) {
  const save = (name, value) => writeFileSync(join(folder, `${name}.json`), `${scrub(JSON.stringify(value, null, 1))}\n`);
  mkdirSync(folder, { recursive: true });
  save("history", history);
  save("files", [...entriesBelow("")]);
  for (const name of stores) save(name, dumpStore(join(state, name)));
}

/** Returns the history that was saved with it. */
export function restoreFixture() {
  const parsed = (name) => JSON.parse(readFileSync(join(folder, `${name}.json`), "utf8"));
  for (const { path, mode, kind, text } of parsed("files")) {
    const target = join(home, path);
    if (kind === "folder") mkdirSync(target);
    if (kind === "fifo") execFileSync("mkfifo", [target]);
    if (kind === "file") writeFileSync(target, text);
    chmodSync(target, mode);
  }
  for (const name of stores) loadStore(join(state, name), parsed(name));
  return parsed("history");
}

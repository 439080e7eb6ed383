// Rows that are read from the reference, which the program writes from its own table of settings.
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { join } from "node:path";

import { program } from "../../interop/support/host.mjs";
import { Rig } from "./rig.mjs";

const installed = join(program, "../../share/doc/bulkhead/docs/reference/settings.md");
const page = existsSync(installed) ? installed : fileURLToPath(new URL("../../../docs/reference/settings.md", import.meta.url));

function numberOf(words) {
  const [digits, unit] = words.split(" ");
  return digits * 1024 ** (unit ? "KMGTP".indexOf(unit[0]) + 1 : 0);
}

/** Every key that takes a range, as `{ table, key, least, most }`. */
export function statedRanges() {
  return readFileSync(page, "utf8").split(/^## /m).flatMap((section) => {
    const table = section.match(/^`\[(.*)\]`/)?.[1].replace("NAME", "one");
    const ranges = section.matchAll(/^\| `([\w.]+)` \| (\d+(?: .iB)?) to (\d+(?: .iB)?) \|/gm);
    return [...ranges].map(([, key, least, most]) => ({ table, key, least: numberOf(least), most: numberOf(most) }));
  });
}

/** Gives rows `load`, which has a subcommand read a settings file. */
export function reading(test) {
  const rig = new Rig(test);
  const load = (text) => {
    writeFileSync(rig.flags[1], text);
    return rig.attempt("token", "list");
  };
  const accepts = (text) => {
    const { status, said } = load(text);
    assert.equal(status, 0, said);
  };
  const refuses = (text, words) => {
    const { status, said } = load(text);
    assert.equal(status, 2, `it gave ${status}: ${said.slice(0, 300)}`);
    assert.match(said, words);
    assert.ok(said.length < 2000, `the refusal has ${said.length} characters`);
  };
  return { rig, accepts, refuses, checks: [] };
}

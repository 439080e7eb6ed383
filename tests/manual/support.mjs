import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { program } from "../interop/support/host.mjs";

export const checkout = fileURLToPath(new URL("../../", import.meta.url));

/**
 * The first group of every match.
 * @param {string} text
 * @param {RegExp} pattern
 */
export const captures = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

/** @param {string} text */
export const code = (text) => `\`${text}\``;

/**
 * The program's own words, kept from being read as Markdown outside their code spans.
 * @param {string} text
 */
export const prose = (text) => text.replace(/`[^`]*`|[*<[$]|_(?=_)/g, (found) => (found.length > 1 ? found : `\\${found}`));

/**
 * What the program prints when nothing of this machine's own settings is in the way.
 * @param {string[]} words
 * @param {{settings?: string, input?: string}} [given]
 */
export function run(words, { settings = "", input = "" } = {}) {
  const home = mkdtempSync(join(tmpdir(), "bulkhead-manual-"));
  try {
    writeFileSync(join(home, "config.toml"), settings);
    const flags = words.includes("--help") ? [] : ["--config", "config.toml"];
    return execFileSync(program, [...words, ...flags], { cwd: home, env: { HOME: home }, input, encoding: "utf8", stdio: "pipe" });
  } finally {
    rmSync(home, { recursive: true });
  }
}

/**
 * The lines that stand in at least `often` of the lists, and so are worth giving only once.
 * @param {string[][]} lists
 * @param {number} often
 */
export function sharedLines(lists, often) {
  const lines = lists.flat();
  return [...new Set(lines)].filter((line) => lines.filter((each) => each === line).length >= often);
}

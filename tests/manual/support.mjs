import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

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
 * Lets `start` run a program in a home that has only `config.toml`, so that nothing of this
 * machine's own settings gets into the manual.
 * @param {string} settings
 * @param {(options: import("node:child_process").ExecFileSyncOptionsWithStringEncoding) => string} start
 */
export function inEmptyHome(settings, start) {
  const home = mkdtempSync(join(tmpdir(), "bulkhead-manual-"));
  try {
    writeFileSync(join(home, "config.toml"), settings);
    return start({ cwd: home, env: { HOME: home }, encoding: "utf8", stdio: "pipe" });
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

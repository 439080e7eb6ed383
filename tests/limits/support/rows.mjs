import assert from "node:assert/strict";
import { describe, it } from "node:test";

export const KiB = 1024;
export const MiB = 1024 * KiB;

/** Many times what the slowest row takes, so that only a blow-up reaches it. */
const timeout = 60_000;

/**
 * @typedef {object} Row
 * @property {string} limit As the manual states it.
 * @property {string} [settings] For a default that takes too long to reach.
 * @property {(given: object) => unknown} [within] Ten times the usual size, or the limit if that is less.
 * @property {(given: object) => unknown} [past] Just past the limit.
 */

/**
 * Gives each half of each row a server of its own, which must pass its `checks` afterwards.
 * @param {(test: import("node:test").TestContext, settings?: string) => object | Promise<object>} start
 * @param {Row[]} rows
 */
export function tryLimits(start, rows) {
  for (const row of rows) {
    describe(row.limit, () => {
      for (const half of ["within", "past"].filter((name) => row[name])) {
        it(`${half} the limit`, { timeout }, async (test) => {
          const given = await start(test, row.settings);
          await row[half](given);
          for (const check of given.checks) await check();
        });
      }
    });
  }
}

/** The list of what `make` gives for 0, 1 and so on. */
export const times = (length, make) => Array.from({ length }, (_, index) => make(index));

/** The JSON of `make(padding)`, at exactly that many bytes. */
export const jsonOfSize = (bytes, make) => JSON.stringify(make("x".repeat(bytes - JSON.stringify(make("")).length)));

/** The JSON of lists within lists. */
export const nested = (levels) => "[".repeat(levels) + "]".repeat(levels);

/** For large values, of which `assert.equal` would take minutes to print a diff. */
export function assertSame(actual, expected) {
  assert.ok(actual === expected, `the texts differ: got ${actual?.length} characters, and expected ${expected.length}`);
}

export function assertBetween(least, actual, most) {
  assert.ok(least <= actual && actual <= most, `${actual} is not from ${least} to ${most}`);
}

// Rows about limits of time. They mostly wait, so those of one file run together.
import { describe, it } from "node:test";

import { assertBetween } from "./rows.mjs";

export const second = 1000;
export const minute = 60 * second;
export const hour = 60 * minute;
export const day = 24 * hour;

/** How late a busy machine may make an ending. Nothing can make one early. */
export const slack = 15 * second;

/**
 * Gives each row a server of its own, which must pass its `checks` afterwards.
 * @param {(test: import("node:test").TestContext, settings?: string) => object | Promise<object>} start
 * @param {{limit: string, settings?: string, run: (given: object) => unknown}[]} rows No row sets the limit that it tries.
 */
export function tryTogether(start, rows) {
  describe("limits of time, at their real values", { concurrency: true }, () => {
    for (const { limit, settings, run } of rows) {
      it(limit, { timeout: 3 * minute }, async (test) => {
        const given = await start(test, settings);
        await run(given);
        for (const check of given.checks) await check();
      });
    }
  });
}

/** Returns what `act` gives, which must come at the limit and never before it. */
export async function endsAt(limitMs, act) {
  const began = performance.now();
  const outcome = await act();
  assertBetween(limitMs, Math.ceil(performance.now() - began), limitMs + slack);
  return outcome;
}

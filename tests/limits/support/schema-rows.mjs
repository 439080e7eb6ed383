// Rows that are read from a server's list of tools, so that a new argument is tried by itself.
import assert from "node:assert/strict";

import { Rig } from "./rig.mjs";
import { KiB, MiB, times } from "./rows.mjs";

/** @param {string[]} words The subcommand that serves them. */
export async function toolsOf(words) {
  const endings = [];
  const peer = new Rig({ after: (end) => endings.push(end) }).serve(words);
  try {
    return (await peer.request("tools/list")).result.tools;
  } finally {
    for (const end of endings) await end();
  }
}

/** Each argument of each tool. Schemas give their ceilings in words, since a size above one is lowered. */
export function argumentsOf(tools) {
  return tools.flatMap(({ name: tool, inputSchema }) =>
    Object.entries(inputSchema.properties ?? {}).map(([name, schema]) => {
      const ceiling = schema.maximum ?? Number(schema.description?.match(/at most (\d+)/i)?.[1]);
      return { tool, name, schema, ceiling };
    }),
  );
}

/**
 * The rows that need no knowledge of what an argument means.
 * @param {object[]} all From `argumentsOf`.
 * @param {(given: object, tool: string) => Promise<object>} usualCall Arguments with which that tool works.
 */
export function shapeRows(all, usualCall) {
  const minimums = all.filter(({ schema }) => schema.minimum !== undefined).map(({ tool, name, schema: { minimum } }) => ({
    limit: `${tool}: ${name} is at least ${minimum}`,
    async past(given) {
      await given.mcp.refuses("invalid_argument", new RegExp(`${name}.*\\b${minimum}\\b`), tool, { ...(await usualCall(given, tool)), [name]: minimum - 1 });
    },
  }));

  // Most of these have a bound that no page states. Whatever it is, the answer must be short and blame the input.
  const huge = { string: "x".repeat(MiB), integer: Number.MAX_SAFE_INTEGER, number: 1e300 };
  const items = { string: (index) => `x${index}=1`, number: (index) => index, object: () => ({ old: "a", new: "b" }) };
  const floods = all.filter(({ schema }) => schema.type !== "boolean").map(({ tool, name, schema }) => ({
    limit: `${tool}: a huge ${name} gets a short answer`,
    async past(given) {
      const value = huge[schema.type] ?? times(5000, items[schema.items.type]);
      const fields = await given.mcp.attempt(tool, { ...(await usualCall(given, tool)), [name]: value });
      const bytes = JSON.stringify(fields.error ?? fields).length;
      assert.ok(bytes < (fields.error ? 2 * KiB : 512 * KiB), `the answer has ${bytes} bytes`);
      if (fields.error) assert.match(fields.error.class, /^(invalid_argument|timeout_over_limit|not_found|conflict)$/, fields.error.message);
    },
  }));
  return [...minimums, ...floods];
}

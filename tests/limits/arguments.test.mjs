// The bounds that the tools' own schemas state.
import assert from "node:assert/strict";

import { seq } from "../interop/support/expect.mjs";
import { served } from "./support/rig.mjs";
import { tryLimits } from "./support/rows.mjs";
import { argumentsOf, shapeRows, toolsOf } from "./support/schema-rows.mjs";

const endedJob = async ({ mcp }) => ({ job_id: (await mcp.finish({ command: "cat long.txt" })).job_id });
const change = async ({ mcp }) => ({ change_id: (await mcp.call("fs_write", { path: "long.txt", text: "short\n" })).changes.change_id });

/** Where it is cheap, the answer is longer than any ceiling, so that one which is not enforced shows. */
const usualCalls = {
  shell_run: () => ({ command: "cat long.txt" }),
  job_start: () => ({ command: "true" }),
  job_status: endedJob,
  job_output: endedJob,
  job_cancel: endedJob,
  job_input: async ({ mcp }) => ({ job_id: (await mcp.call("job_start", { command: "head -1", interactive: true })).job_id, text: "hello\n", keys: ["Enter"] }),
  fs_read: () => ({ path: "long.txt" }),
  fs_read_many: () => ({ paths: ["long.txt"] }),
  fs_search: () => ({ pattern: "^500$" }),
  fs_related: () => ({ path: "long.txt" }),
  fs_stat: () => ({ path: "long.txt" }),
  fs_write: () => ({ path: "new.txt", text: "new" }),
  fs_edit: () => ({ path: "long.txt", edits: [{ old: "20000", new: "last" }] }),
  fs_move: () => ({ path: "long.txt", to: "moved.txt" }),
  fs_mkdir: () => ({ path: "new" }),
  fs_delete: () => ({ path: "long.txt" }),
  fs_changes: change,
  fs_undo: change,
};

const longText = seq(20_000);

async function usualCall(given, tool) {
  given.rig.write({ "long.txt": longText });
  return (await usualCalls[tool]?.(given)) ?? {};
}

/** What two calls with the same effect have in common. */
const payloadOf = ({ text, stdout, files, matches, entries, items, jobs, paths }) =>
  JSON.stringify([text, stdout, files, matches, entries, items, jobs, paths]).replaceAll(/job_[0-9a-z]{20}/g, "");

function ceilingRow({ tool, name, ceiling }) {
  return {
    limit: `${tool}: ${name} is at most ${ceiling}`,
    async within(given) {
      await given.mcp.call(tool, { ...(await usualCall(given, tool)), [name]: ceiling });
    },
    async past(given) {
      const usual = await usualCall(given, tool);
      const over = { ...usual, [name]: ceiling + 1 };
      if (name.endsWith("_ms")) return given.mcp.refuses("timeout_over_limit", new RegExp(`${ceiling}`), tool, over);
      const lowered = await given.mcp.call(tool, over);
      // Typing cannot be repeated.
      if (tool !== "job_input") assert.ok(payloadOf(lowered) === payloadOf(await given.mcp.call(tool, { ...usual, [name]: ceiling })), "it was not lowered");
    },
  };
}

const all = argumentsOf(await toolsOf(["serve"]));
const withCeilings = all.filter(({ ceiling }) => ceiling);
assert.ok(withCeilings.length > 20, "the descriptions have changed how they state a ceiling");
tryLimits(served, [...withCeilings.map(ceilingRow), ...shapeRows(all, usualCall)]);

// How many tool calls may show one terminal.
import assert from "node:assert/strict";

import { awaitGate } from "../../../../tests/interop/support/workspace.mjs";
import { times, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { adapted, sessionId } from "./adapted.mjs";

/** Which of that many tool calls are shown what their terminal prints afterwards. */
async function followersOf({ rig, editor, agent }, count) {
  const { terminalId } = (await agent.request("terminal/create", { sessionId, command: "bash", args: ["-c", `${awaitGate}; echo $((6 * 7))nd`] })).result;
  const tell = (update) => agent.send(JSON.stringify({ jsonrpc: "2.0", method: "session/update", params: { sessionId, update } }));
  for (const toolCallId of times(count, String)) {
    tell({ sessionUpdate: "tool_call", toolCallId, title: "Run", content: [{ type: "terminal", terminalId }] });
    await editor.next(({ params }) => params?.update?.toolCallId === toolCallId);
  }
  rig.write({ gate: "" });
  await agent.request("terminal/wait_for_exit", { sessionId, terminalId });
  assert.match((await agent.request("terminal/output", { sessionId, terminalId })).result.output, /42nd/);
  await agent.request("terminal/release", { sessionId, terminalId });
  tell({ sessionUpdate: "tool_call", toolCallId: "last", title: "End" });
  const shown = new Set();
  for (;;) {
    const { toolCallId, content } = (await editor.next(({ params }) => params?.update)).params.update;
    if (toolCallId === "last") return [...shown].sort();
    if (content[0].content.text.includes("42nd")) shown.add(toolCallId);
  }
}

tryLimits(adapted, [
  {
    limit: "8 tool calls follow one terminal",
    within: async (given) => assert.deepEqual(await followersOf(given, 8), times(8, String)),
    past: async (given) => assert.deepEqual(await followersOf(given, 9), times(8, String)),
  },
]);

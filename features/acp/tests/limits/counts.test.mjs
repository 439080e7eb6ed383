// How many requests, sessions and terminals an editor and an agent may have.
import assert from "node:assert/strict";
import { join } from "node:path";

import { times, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { adapted, sessionId } from "./adapted.mjs";

const answer = (peer, { id }, result) => peer.send(JSON.stringify({ jsonrpc: "2.0", id, result }));

async function overfill(sender, receiver, method, params) {
  const open = times(1024, (index) => sender.request(method, { ...params, _meta: { index } }));
  const heard = await Promise.all(times(1024, () => receiver.next((message) => message.method === method)));
  assert.match((await sender.request(method, params)).error.message, /1024 requests are unanswered/);
  for (const each of heard) answer(receiver, each, { _meta: each.params._meta });
  assert.deepEqual((await Promise.all(open)).map(({ result }) => result._meta.index), times(1024, Number));
}

const create = ({ agent }, command, session = sessionId) => agent.request("terminal/create", { sessionId: session, command });

async function outputOf(given, command, session) {
  const terminal = { sessionId: session, ...(await create(given, command, session)).result };
  await given.agent.request("terminal/wait_for_exit", terminal);
  return (await given.agent.request("terminal/output", terminal)).result.output;
}

/** Each has the folder "inner". With the adapter's first there is one more than that. */
async function addSessions({ rig, editor, agent }, count) {
  rig.write({ "inner/file": "" });
  const made = times(count, () => editor.request("session/new", { cwd: join(rig.root, "inner"), mcpServers: [] }));
  for (let index = 0; index < count; index++) answer(agent, await agent.next(), { sessionId: `a${index}` });
  await Promise.all(made);
}

/** What the editor is shown for a tool call that embeds a terminal. */
async function shownFor({ editor, agent }, terminalId) {
  const update = { sessionUpdate: "tool_call", toolCallId: `of ${terminalId}`, title: "Run", content: [{ type: "terminal", terminalId }] };
  agent.send(JSON.stringify({ jsonrpc: "2.0", method: "session/update", params: { sessionId, update } }));
  return (await editor.next(({ params }) => params?.update?.toolCallId === update.toolCallId)).params.update.content[0].content.text;
}

tryLimits(adapted, [
  {
    limit: "an editor has 1,024 requests open",
    past: ({ editor, agent }) => overfill(editor, agent, "session/set_mode", { sessionId, modeId: "ask" }),
  },
  {
    limit: "an agent has 1,024 requests open",
    past: ({ editor, agent }) => overfill(agent, editor, "session/request_permission", { sessionId, toolCall: { toolCallId: "one" }, options: [] }),
  },
  {
    limit: "1,024 sessions keep their folders",
    async within(given) {
      await addSessions(given, 1023);
      for (const session of ["a0", "a1022"]) assert.match(await outputOf(given, "pwd", session), /\/inner\s*$/);
    },
    async past(given) {
      await addSessions(given, 1023);
      assert.match((await given.editor.request("session/new", { cwd: given.rig.root, mcpServers: [] })).error.message, /1024 sessions are open/);
      assert.match(await outputOf(given, "pwd", "a0"), /\/inner\s*$/);
    },
  },
  {
    limit: "64 terminals are open, and the last 64 that were released can be shown",
    async past(given) {
      const release = async (terminalId) => assert.ok((await given.agent.request("terminal/release", { sessionId, terminalId })).result);
      const ids = [];
      while (ids.length < 64) {
        ids.push((await create(given, "pwd")).result.terminalId);
        await given.agent.request("terminal/wait_for_exit", { sessionId, terminalId: ids.at(-1) });
      }
      assert.match((await create(given, "pwd")).error.message, /64 terminals are open/);
      for (const id of ids) await release(id);
      await release((await create(given, "pwd")).result.terminalId);
      assert.match(await shownFor(given, ids[0]), /terminal is gone/);
      assert.ok((await shownFor(given, ids[1])).includes(given.rig.root));
    },
  },
]);

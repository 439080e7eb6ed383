// What one caller may have open, and how large its ids and pages may be.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";

import { assertAccepted, assertRefused, begin } from "../../../../tests/limits/support/http.mjs";
import { Rig } from "../../../../tests/limits/support/rig.mjs";
import { KiB, times, tryLimits } from "../../../../tests/limits/support/rows.mjs";

const bodyOf = (method, params) => JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
const saying = (fields) => ({ message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text: "hello" }], ...fields } });

async function twoCallers(test) {
  const rig = new Rig(test, "governance.a2a_gateway_enabled = true");
  const [ann, bob] = ["ann", "bob"].map((name) => rig.run("token", "create", name));
  const [started] = await once(createInterface(rig.start(["a2a", "serve", "--listen", "127.0.0.1:0"], "pipe").stderr), "line");
  const open = (token, headers) => begin(`http://${JSON.parse(started).listen}/a2a`, { token, headers: { "A2A-Version": "1.0", ...headers } });
  function post(token, method, params) {
    const begun = open(token);
    begun.outgoing.end(bodyOf(method, params));
    return begun;
  }
  const ask = async (...call) => assertAccepted(await post(ann, ...call).answer);
  const servesBob = async () => assert.ok(assertAccepted(await post(bob, "ListTasks", {}).answer).result);
  return { rig, ann, open, post, ask, servesBob, checks: [...rig.checks, servesBob] };
}

tryLimits(twoCallers, [
  {
    limit: "an id has 256 bytes",
    async within({ ask }) {
      const id = "é".repeat(128);
      const { contextId, history } = (await ask("SendMessage", saying({ messageId: id, contextId: id }))).result.task;
      assert.deepEqual([contextId, history[0].messageId], [id, id]);
    },
    async past({ ask }) {
      for (const key of ["messageId", "contextId", "taskId"]) {
        assert.match((await ask("SendMessage", saying({ [key]: `${"é".repeat(128)}x` }))).error.message, new RegExp(`${key}.*256 bytes`));
      }
      assert.equal((await ask("ListTasks", {})).result.totalSize, 0);
    },
  },
  {
    limit: "a page ends once it has 4 MiB, and the next has the rest",
    async past({ ask }) {
      const made = [];
      while (made.length < 9) made.push((await ask("SendMessage", saying({ parts: [{ text: "x".repeat(512 * KiB) }] }))).result.task.id);
      const first = (await ask("ListTasks", { historyLength: 1 })).result;
      const second = (await ask("ListTasks", { historyLength: 1, pageToken: first.nextPageToken })).result;
      assert.deepEqual([first.tasks.length, second.nextPageToken], [8, ""]);
      assert.deepEqual([...first.tasks, ...second.tasks].map(({ id }) => id).sort(), made.sort());
    },
  },
  {
    limit: "a caller has 32 streams open",
    async past({ rig, ann, post, ask, servesBob }) {
      const { id } = (await ask("SendMessage", saying())).result.task;
      const streams = [];
      while (streams.length < 32) {
        streams.push(post(ann, "SubscribeToTask", { id }));
        await once(streams.at(-1).outgoing, "response");
      }
      assert.match((await ask("SendStreamingMessage", saying())).error.message, /too many/);
      assert.equal((await ask("ListTasks", {})).result.totalSize, 1);
      await servesBob();
      rig.run("a2a", "reply", id, "--text", "the answer");
      for (const { answer } of streams) assert.match((await answer).text, /the answer/);
    },
  },
  {
    limit: "a caller has 64 requests open",
    async past({ ann, open, post, servesBob }) {
      const body = bodyOf("ListTasks", {});
      const held = times(64, () => open(ann, { "Content-Length": body.length, Expect: "100-continue" }));
      await Promise.all(held.map(({ outgoing }) => once(outgoing, "continue")));
      assertRefused(await post(ann, "ListTasks", {}).answer, 429, /too many/);
      await servesBob();
      for (const { outgoing } of held) outgoing.end(body);
      for (const { answer } of held) assert.ok(assertAccepted(await answer).result);
    },
  },
]);

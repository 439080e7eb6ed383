// How large a task may be, and how many the inbox holds.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";

import { send } from "../../../../tests/limits/support/http.mjs";
import { Rig } from "../../../../tests/limits/support/rig.mjs";
import { assertSame, jsonOfSize, MiB, nested, times, tryLimits } from "../../../../tests/limits/support/rows.mjs";

async function inbox(test, settings = "") {
  const rig = new Rig(test, `governance.a2a_gateway_enabled = true\n${settings}`);
  const token = rig.run("token", "create", "ann");
  const [started] = await once(createInterface(rig.start(["a2a", "serve", "--listen", "127.0.0.1:0"], "pipe").stderr), "line");
  const ask = async (method, params) => {
    const body = `{"jsonrpc":"2.0","id":1,"method":"${method}","params":${typeof params === "string" ? params : JSON.stringify(params)}}`;
    return JSON.parse((await send(`http://${JSON.parse(started).listen}/a2a`, { token, body, headers: { "A2A-Version": "1.0" } })).text);
  };
  rig.checks.push(async () => assert.ok((await ask("ListTasks", { pageSize: 1 })).result));
  return { rig, ask, checks: rig.checks, say: (message) => ask("SendMessage", `{"message":${typeof message === "string" ? message : JSON.stringify(message)}}`) };
}

const messageOf = (parts, taskId) => ({ messageId: randomUUID(), role: "ROLE_USER", parts, taskId });
const ofParts = (count, taskId) => messageOf(times(count, () => ({ text: "hello" })), taskId);
const ofSize = (bytes, taskId) => jsonOfSize(bytes, (text) => messageOf([{ text }], taskId));

async function taskOf(answer) {
  const { result, error } = await answer;
  assert.equal(error, undefined);
  return result.task;
}

const assertRefused = async (answer, words) => assert.match((await answer).error?.message ?? "It was accepted.", words);

async function fill({ say }, count) {
  const tasks = [];
  while (tasks.length < count) tasks.push(await taskOf(say(ofParts(1))));
  return tasks;
}

async function replyWith(given, sizes) {
  const [{ id }] = await fill(given, 1);
  given.rig.write(Object.fromEntries(sizes.map((bytes, index) => [`${index}.bin`, Buffer.alloc(bytes, 255)])));
  return { id, ...given.rig.attempt("a2a", "reply", id, ...sizes.flatMap((_, index) => ["--file", `${index}.bin`])) };
}

tryLimits(inbox, [
  {
    limit: "a task's messages have 1 MiB",
    async within({ say, ask }) {
      const message = ofSize(MiB - 200); // Room for the ids that the inbox adds.
      const { id } = await taskOf(say(message));
      assertSame((await ask("GetTask", { id })).result.history[0].parts[0].text, JSON.parse(message).parts[0].text);
    },
    async past({ say }) {
      await assertRefused(say(ofSize(MiB + 1)), /1048576|1 MiB/);
      await assertRefused(say(ofSize(MiB / 2 + 1, (await taskOf(say(ofSize(MiB / 2)))).id)), /1048576|1 MiB/);
    },
  },
  {
    limit: "a task has 64 parts",
    within: async ({ say }) => assert.equal((await taskOf(say(ofParts(64)))).history[0].parts.length, 64),
    async past({ say }) {
      await assertRefused(say(ofParts(65)), /64/);
      await assertRefused(say(ofParts(1, (await taskOf(say(ofParts(64)))).id)), /64/);
    },
  },
  {
    limit: "a part's data may nest, but not without end",
    async within({ say, ask }) {
      const { id } = await taskOf(say(messageOf([{ data: JSON.parse(nested(123)) }])));
      assert.equal(JSON.stringify((await ask("GetTask", { id })).result.history[0].parts[0].data), nested(123));
    },
    async past({ say }) {
      for (const levels of [124, 400_000]) await assertRefused(say(JSON.stringify(messageOf([{ data: 0 }])).replace('"data":0', `"data":${nested(levels)}`)), /128/);
    },
  },
  {
    limit: "the files of a reply have 4 MiB",
    async within(given) {
      const { id, status, said } = await replyWith(given, [2 * MiB, 2 * MiB]);
      assert.equal(status, 0, said);
      const parts = (await given.ask("GetTask", { id })).result.artifacts.flatMap((artifact) => artifact.parts);
      assert.deepEqual(parts.map(({ raw }) => Buffer.from(raw, "base64").length), [2 * MiB, 2 * MiB]);
    },
    async past(given) {
      const { status, said } = await replyWith(given, [2 * MiB, 2 * MiB + 1]);
      assert.notEqual(status, 0);
      assert.match(said, /4 MiB|4194304/);
    },
  },
  {
    limit: "a caller has 100 tasks waiting",
    async past(given) {
      await fill(given, 100);
      await assertRefused(given.say(ofParts(1)), /100|max_waiting_per_caller/);
    },
  },
  {
    limit: "the inbox keeps a2a.max_tasks, and drops only ended ones",
    settings: "a2a.max_tasks = 20",
    async past(given) {
      const [waiting, ended] = await fill(given, 20);
      await assertRefused(given.say(ofParts(1)), /full|max_tasks/);
      await given.ask("CancelTask", { id: ended.id });
      await fill(given, 1);
      await assertRefused(given.ask("GetTask", { id: ended.id }), /no .*task|not found/i);
      assert.equal((await given.ask("GetTask", { id: waiting.id })).result.id, waiting.id);
    },
  },
]);

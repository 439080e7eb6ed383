// How many calls an outside server may have open, and what it may say and ask during them.
import assert from "node:assert/strict";

import { jsonOfSize, KiB, times, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { outside } from "./outside.mjs";

const isMethod = (name) => ({ method }) => method === name;
const formOf = (message) => ({ message, requestedSchema: { type: "object", properties: {} } });

/** These run in the server. */
const tools = {
  /** Asks in batches, and gives the action of each answer. */
  async ask({ form, batches }, { elicit, progress }) {
    const actions = [];
    for (const length of batches) {
      await Promise.all(Array.from({ length }, () => elicit(form, ({ action }) => progress({ progress: actions.push(action) }))));
    }
    return { content: [{ type: "text", text: actions.join() }] };
  },
  /** Asks once in each of its replies, as the stateless era has it. */
  insist({ form, rounds }) {
    globalThis.asked = (globalThis.asked ?? 0) + 1;
    if (globalThis.asked > rounds) return { content: [{ type: "text", text: "done" }] };
    return { resultType: "input_required", inputRequests: { only: { method: "elicitation/create", params: form } } };
  },
  /** Reports, and ends once the user has answered. */
  report({ bytes, form }, { elicit, progress }) {
    progress({ progress: 1, message: "x".repeat(bytes) });
    return elicit(form, () => ({ content: [] }));
  },
  /** Holds every call until the user has answered the question of the last. */
  async gather({ count, index, form }, { elicit }) {
    const held = (globalThis.held ??= []);
    await new Promise((release) => held.push(release) === count && elicit(form, () => held.forEach((each) => each())));
    return { content: [{ type: "text", text: `${index}` }] };
  },
};

/** Gives rows a client whose user can be asked. */
async function attended(test, ...flags) {
  const given = outside(test);
  const mcp = given.offer(tools, ...flags);
  await mcp.request("initialize", { protocolVersion: "2025-11-25", capabilities: { elicitation: {} }, clientInfo: { name: "limits", version: "1" } });
  mcp.send('{"jsonrpc":"2.0","method":"notifications/initialized"}');
  const question = () => mcp.next(isMethod("elicitation/create"));
  const accept = ({ id }) => mcp.send(JSON.stringify({ jsonrpc: "2.0", id, result: { action: "accept", content: {} } }));
  const progress = async () => (await mcp.next(isMethod("notifications/progress"))).params;
  async function call(name, args) {
    const { result } = await mcp.request("tools/call", { name: `up__${name}`, arguments: { form: formOf("Well?"), ...args }, _meta: { progressToken: name } });
    return result.content[0]?.text;
  }
  return { ...given, question, accept, progress, call };
}

async function acceptEach({ question, accept }, count) {
  for (let done = 0; done < count; done++) accept(await question());
}

/** The actions that the server hears, when the user accepts that many questions one by one. */
async function actionsOf(given, args, accepted) {
  const [text] = await Promise.all([given.call("ask", args), acceptEach(given, accepted)]);
  return text.split(",");
}

const accepts = (count) => times(count, () => "accept");
const ofSize = (bytes) => ({ form: JSON.parse(jsonOfSize(bytes, formOf)), batches: [1] });

async function reportOf({ call, progress, question, accept }, bytes) {
  const ended = call("report", { bytes });
  const report = await progress();
  accept(await question());
  await ended;
  return report;
}

async function whileOpen({ call, question, accept }, count, act) {
  const calls = times(count, (index) => call("gather", { count, index }));
  const asked = await question();
  await act();
  accept(asked);
  assert.deepEqual(await Promise.all(calls), times(count, String));
}

tryLimits((test) => attended(test), [
  {
    limit: "a server has 128 calls open",
    past: (given) => whileOpen(given, 128, async () => assert.match(await given.call("ask", { batches: [] }), /Not started: up has 128 calls open/)),
  },
  {
    limit: "a report of progress has 4 KiB of words, or none",
    within: async (given) => assert.equal((await reportOf(given, 4 * KiB)).message, "x".repeat(4 * KiB)),
    past: async (given) => assert.deepEqual(await reportOf(given, 4 * KiB + 1), { progressToken: "report", progress: 1 }),
  },
  {
    limit: "a question has 32 KiB",
    within: async (given) => assert.deepEqual(await actionsOf(given, ofSize(32 * KiB), 1), ["accept"]),
    past: async (given) => assert.deepEqual(await actionsOf(given, ofSize(32 * KiB + 1), 0), ["cancel"]),
  },
  {
    limit: "a server has 4 questions open",
    async past({ call, question, accept, progress }) {
      const actions = call("ask", { batches: [5] });
      await progress(); // The fifth has its answer.
      (await Promise.all(times(4, question))).forEach(accept);
      assert.equal(await actions, ["cancel", ...accepts(4)].join());
    },
  },
  {
    limit: "a call has 32 questions",
    past: async (given) => assert.deepEqual(await actionsOf(given, { batches: times(33, () => 1) }, 32), [...accepts(32), "cancel"]),
  },
]);

// Each question counts, and so does each repeat of the request.
tryLimits((test) => attended(test, "--stateless"), [
  {
    limit: "a stateless server has 16 rounds of one question",
    within: async (given) => assert.equal((await Promise.all([given.call("insist", { rounds: 16 }), acceptEach(given, 16)]))[0], "done"),
    past: async (given) => assert.match((await Promise.all([given.call("insist", { rounds: 17 }), acceptEach(given, 16)]))[0], /does not stop asking/),
  },
]);

// How long an outside server's lists may be, and how much of them a search gives.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { MiB, times, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { outside } from "./outside.mjs";

/** A server of `count` tools, which answer with their names. It runs from its source. */
async function lister({ count, perPage = count, nameLength = 0, aboutLength = 0 }) {
  const toolAt = (index) => ({ name: `t${index}`.padEnd(nameLength, "n"), description: `Does word${index}z`.padEnd(aboutLength, " so"), inputSchema: { type: "object" } });
  const results = {
    initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "lister", version: "1" } }),
    "tools/call": ({ name }) => ({ content: [{ type: "text", text: name }] }),
    "tools/list"({ cursor = 0 }) {
      const end = Math.min(count, Number(cursor) + perPage);
      return { tools: Array.from({ length: end - cursor }, (_, index) => toolAt(Number(cursor) + index)), ...(end < count && { nextCursor: `${end}` }) };
    },
  };
  for await (const line of (await import("node:readline")).createInterface(process.stdin)) {
    const { id, method, params = {} } = JSON.parse(line);
    const answer = results[method] ? { result: results[method](params) } : { error: { code: -32601, message: "unknown" } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  }
}

const listing = ({ pack }, shape) => pack(`await (${lister})(${JSON.stringify(shape)});`);
const serving = (given, shape) => given.enable(listing(given, shape));
const manifestOf = (given, shape) => JSON.parse(given.rig.run("mcp", "manifest", ...listing(given, shape)));

function assertFailed({ status, said }, words) {
  assert.notEqual(status, 0);
  assert.match(said.slice(0, 2000), words);
}

const assertUnlisted = (given, shape, words) => assertFailed(given.rig.attempt("mcp", "manifest", ...listing(given, shape)), words);

tryLimits(outside, [
  {
    limit: "a list has 10,000 items",
    within: async (given) => assert.equal((await serving(given, { count: 10_000, perPage: 1000 }).call("mcp_call", { name: "up__t9999" })).content[0].text, "t9999"),
    past(given) {
      assertUnlisted(given, { count: 10_001, perPage: 1000 }, /10000 items/);
      const [manifest, file] = [manifestOf(given, { count: 1 }), join(given.rig.folder, "manifest.json")];
      writeFileSync(file, JSON.stringify({ ...manifest, tools: times(10_001, (index) => ({ ...manifest.tools[0], name: `t${index}` })) }));
      assertFailed(given.rig.attempt("mcp", "discover", file), /at most 10000/);
    },
  },
  {
    limit: "a list has 1,000 pages",
    within: (given) => assert.equal(manifestOf(given, { count: 1000, perPage: 1 }).tools.length, 1000),
    past: (given) => assertUnlisted(given, { count: 1001, perPage: 1 }, /over 1000 pages/),
  },
  {
    limit: "a server's pages have 8 MiB together",
    within: (given) => assert.equal(manifestOf(given, { count: 64, perPage: 8, aboutLength: MiB / 8 - 200 }).tools.length, 64),
    past: (given) => assertUnlisted(given, { count: 64, perPage: 8, aboutLength: MiB / 8 }, /8388608 bytes/),
  },
  {
    limit: "a tool's name has 64 characters, with its server's",
    async within(given) {
      const name = "t0".padEnd(60, "n");
      assert.equal((await serving(given, { count: 1, nameLength: 60 }).call(`up__${name}`)).content[0].text, name);
    },
    async past(given) {
      const { tools } = (await serving(given, { count: 1, nameLength: 61 }).request("tools/list")).result;
      assert.deepEqual(tools.filter(({ name }) => name.startsWith("up__")), []);
      assert.match(given.rig.run("mcp", "show", "up"), /1 to 64 characters/);
    },
  },
  {
    limit: "a search names 200 tools, and defines 20",
    async within(given) {
      const mcp = serving(given, { count: 200 });
      assert.equal(new Set((await mcp.call("mcp_search")).others).size, 200);
      assert.equal((await mcp.call("mcp_search", { query: "does", limit: 20 })).tools.length, 20);
    },
    async past(given) {
      const mcp = serving(given, { count: 201 });
      const { others, matches, content } = await mcp.call("mcp_search");
      assert.deepEqual([others.length, matches], [200, 201]);
      assert.match(content[0].text, /\b1 more match/);
      const defined = await mcp.call("mcp_search", { query: "does", limit: 21 });
      assert.equal(defined.tools.length, 20);
      assert.match(defined.content[0].text, /\b161 more match/);
    },
  },
  {
    limit: "a search has 16 words",
    within: async (given) => assert.equal((await serving(given, { count: 41 }).call("mcp_search", { query: times(16, (index) => `word${index}z`).join(" ") })).matches, 16),
    async past(given) {
      const found = await serving(given, { count: 41 }).call("mcp_search", { query: times(17, (index) => `word${index}z`).join(" ") });
      assert.equal(found.matches, 16);
      assert.match(found.content[0].text, /first 16 words/);
    },
  },
]);

// How much an outside server may put in one line, leave unread, and change while it is listed.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";

import { assertBetween, KiB, MiB, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { outside } from "./outside.mjs";

/** It changes during each of its first `changes` listings. It runs from its source. */
async function piped({ changes = 0 }) {
  let [listings, answers] = [0, 0];
  const lineOf = (fields) => JSON.stringify({ jsonrpc: "2.0", ...fields });
  const saying = (id, text) => lineOf({ id, result: { content: [{ type: "text", text }] } });
  const tools = {
    fill: (id, { bytes }) => saying(id, "x".repeat(bytes - saying(id, "").length)),
    count: (id) => saying(id, `${answers}`),
    /** Reads no more until it gets a signal. */
    pester(id, { pings, idBytes, title }) {
      const alive = setInterval(() => {}, 60_000);
      process.title = title;
      process.stdin.pause();
      process.once("SIGUSR2", () => process.stdin.resume() && clearInterval(alive));
      for (let index = 0; index < pings; index++) console.log(lineOf({ id: `${index}`.padEnd(idBytes, "x"), method: "ping" }));
      return saying(id, "sent");
    },
  };
  const methods = {
    initialize: (id, { protocolVersion }) => lineOf({ id, result: { protocolVersion, capabilities: { tools: { listChanged: true } }, serverInfo: { name: "piped", version: "1" } } }),
    "tools/call": (id, params) => tools[params.name](id, params.arguments),
    "tools/list"(id) {
      const description = `After ${Math.min(listings, changes)} changes`;
      if (listings++ < changes) console.log(lineOf({ method: "notifications/tools/list_changed" }));
      return lineOf({ id, result: { tools: Object.keys(tools).map((name) => ({ name, description, inputSchema: { type: "object" } })) } });
    },
  };
  (await import("node:readline")).createInterface(process.stdin).on("line", (line) => {
    const { id, method, params, result } = JSON.parse(line);
    if (result) answers++;
    else if (method && id !== undefined) console.log(methods[method]?.(id, params) ?? lineOf({ id, result: {} }));
  });
}

const packed = ({ pack }, shape = {}) => pack(`await (${piped})(${JSON.stringify(shape)});`);
const textOf = async (mcp, name, args) => (await mcp.attempt(`up__${name}`, args)).content.map(({ text }) => text.replace(/x{9,}/, "")).join();
const listedAfter = (given, changes) => JSON.parse(given.rig.run("mcp", "manifest", ...packed(given, { changes }))).tools[0].description;

function isTitled(pid, title) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").startsWith(title);
  } catch {
    return false;
  }
}

/** How many of its pings are answered, 64 to the MiB, if it sends them all before it reads on. */
async function answersTo(given, pings) {
  const [mcp, title] = [given.enable(packed(given)), randomUUID().slice(-12)];
  assert.equal(await textOf(mcp, "pester", { pings, idBytes: 16 * KiB - 64, title }), "sent");
  process.kill(readdirSync("/proc").map(Number).find((pid) => isTitled(pid, title)), "SIGUSR2");
  return Number(await textOf(mcp, "count"));
}

tryLimits(outside, [
  {
    limit: "a server's message has 16 MiB",
    within: async (given) => assert.match(await textOf(given.enable(packed(given)), "fill", { bytes: 16 * MiB }), /max_output_bytes is 262144/),
    async past(given) {
      const mcp = given.enable(packed(given));
      assert.match(await textOf(mcp, "fill", { bytes: 16 * MiB + 1 }), /reply is too large/);
      assert.equal(await textOf(mcp, "count"), "0");
    },
  },
  {
    limit: "a server that is 1 MiB behind gets 1 MiB more of answers, and then only requests",
    within: async (given) => assert.equal(await answersTo(given, 128), 128),
    // The pipe and the server's own buffer hold some too.
    past: async (given) => assertBetween(128, await answersTo(given, 192), 191),
  },
  {
    limit: "a list that changes while it is read is asked for 2 more times",
    within: (given) => assert.equal(listedAfter(given, 2), "After 2 changes"),
    past: (given) => assert.equal(listedAfter(given, 3), "After 2 changes"),
  },
]);

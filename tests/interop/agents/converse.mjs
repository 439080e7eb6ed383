// Runs one real client against a model that makes the calls it is told to, and then ends its turn.
// These clients call home, so this runs only in a network namespace that has loopback alone.
//
// Stdin has `name`, `entry` and `calls` as JSON. Stdout gets `tools`, and a result for each call.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

import { agents } from "./agents.mjs";

const patienceMs = 240_000;

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"]);

const { name, entry, calls } = await json(process.stdin);
const agent = agents.find((each) => each.name === name);
const seen = { tools: [], results: [] };
let made = 0;

function answer(request) {
  const tools = agent.toolsIn(request);
  if (tools.length === 0) return agent.saying("A title"); // A question of the client's own.
  seen.tools = tools;
  if (made > 0) seen.results.push(agent.lastResultIn(request));
  return made < calls.length ? agent.calling(calls[made], `call_${made++}`) : agent.saying("Done");
}

const model = createServer(async (request, response) => {
  if (request.method !== "POST") return response.writeHead(404).end();
  const events = answer(await json(request));
  response.writeHead(200, { "Content-Type": "text/event-stream" });
  response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
});
await once(model.listen(0, "127.0.0.1"), "listening");

const { files, env } = agent.setUp(entry, `http://127.0.0.1:${model.address().port}`);
for (const [file, text] of Object.entries(files)) {
  const path = join(process.env.HOME, file);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

const [program, ...args] = agent.command;
const client = spawn(fileURLToPath(new URL(`../../node_modules/${program}`, import.meta.url)), args, {
  env: { ...process.env, ...env },
  stdio: ["ignore", process.stderr, process.stderr],
  timeout: patienceMs,
});
const [status, signal] = await once(client, "exit");
model.close();
model.closeAllConnections();

assert.equal(status ?? signal, 0, `${name} failed`);
assert.equal(seen.results.length, calls.length, `${name} did not make every call`);
console.log(JSON.stringify(seen));

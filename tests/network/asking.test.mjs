import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { setTimeout } from "node:timers/promises";

import { endsAt } from "../limits/support/time.mjs";
import { asks, targetsOf, untilExists, Workspace } from "./support/workspace.mjs";
import { eventually, watchFarSide } from "./support/world.mjs";

const yes = { action: "accept", content: { allow: true } };
const fetchPage = "curl -sS far.example";

it("the connection waits for a yes, which stops the clock and is remembered", async (test) => {
  const place = new Workspace(test);
  const server = await place.serve(asks);
  const seen = watchFarSide();
  const limit = 3000;
  server.answer = async () => {
    await setTimeout(limit + 500); // The user is slower than the command's limit.
    assert.deepEqual(seen(), []);
    return yes;
  };
  const result = await server.run(`${fetchPage} & ${fetchPage}; wait`, { timeout_ms: limit });
  assert.deepEqual([result.stdout, result.hosts, result.blocked], ["far\nfar\n", ["far.example"], undefined]);
  assert.equal(server.questions.length, 1);
  assert.match(server.questions[0], /connect to far\.example\?/);
  assert.equal(await (await place.serve()).output(fetchPage), "far\n");
  assert.equal(JSON.parse(place.bulkhead("audit", "list", "--json")).events[0].why, "through the client");
});

it("a connection that nobody answers for is refused after 45 s, and not as a timeout", async (test) => {
  const server = await new Workspace(test).serve(asks);
  server.answer = () => new Promise(() => {});
  const result = await endsAt(45_000, () => server.run(`${fetchPage}; echo went on`));
  assert.deepEqual([result.stdout, result.exit_code, targetsOf(result)], ["went on\n", 0, ["far.example"]]);
});

it("a no is remembered, and a question that was dismissed is asked again", async (test) => {
  const place = new Workspace(test);
  const server = await place.serve(asks);
  for (const [action, count] of [["cancel", 1], ["cancel", 2], ["decline", 3], ["accept", 3]]) {
    server.answer = () => ({ action });
    const result = await server.run(`${fetchPage}; ${fetchPage}`);
    assert.deepEqual([result.stdout, targetsOf(result), server.questions.length], ["", ["far.example"], count]);
    assert.equal(/has said no/.test(result.shown), count === 3);
  }
  assert.match(place.bulkhead("allow", "--list"), /refused +far\.example/);
  place.bulkhead("allow", "far.example");
  assert.equal(await server.output(fetchPage), "far\n");
});

it("a job asks while the agent does other things", async (test) => {
  const place = new Workspace(test);
  const server = await place.serve(asks);
  server.answer = () => yes;
  await server.start(`${untilExists("go")}; ${fetchPage} -o page`);
  place.write("root/go", "");
  await eventually(() => existsSync(join(place.root, "page")));
});

it("a yes to a name that leads to a private address leaves only that address blocked", async (test) => {
  const server = await new Workspace(test).serve(asks);
  server.answer = () => yes;
  assert.deepEqual(targetsOf(await server.run("curl -s lan.example")), ["10.0.0.5:80"]);
});

it("a job that a call waits for asks once, and goes on", async (test) => {
  const place = new Workspace(test);
  const server = await place.serve(asks);
  server.answer = () => yes;
  const job = await server.start(`${untilExists("go")}; ${fetchPage}`);
  const ended = server.status(job, 30_000);
  place.write("root/go", "");
  assert.deepEqual([(await ended).output_tail, (await ended).blocked], ["far\n", undefined]);
  assert.equal(server.questions.length, 1);
});

it("the user can answer at a terminal instead", async (test) => {
  const place = new Workspace(test);
  const server = await place.serve(asks);
  server.answer = () => new Promise(() => place.bulkhead("allow", "far.example"));
  assert.equal(await server.output(fetchPage), "far\n");
});

it("questions are few, and none is about a private address", async (test) => {
  const server = await new Workspace(test, 'hosts = ["lan.example"]').serve(asks);
  server.answer = () => ({ action: "cancel" });
  assert.equal((await server.run("curl -s 10.0.0.5 lan.example")).blocked.length, 1);
  assert.deepEqual(server.questions, []);
  await server.run("curl -s 'h[1-100].example'");
  assert.equal(server.questions.length, 8);
});

for (const hasEnded of [false, true]) {
  it(`a stateless client's repeat takes up the command, which ${hasEnded ? "has ended" : "waits"}`, async (test) => {
    const place = new Workspace(test);
    const server = await place.serve();
    const params = {
      name: "shell_run",
      arguments: { command: `echo ran >> marks; ${fetchPage} & ${hasEnded ? `${untilExists("go")}; kill $!` : "wait"}` },
      _meta: { "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": asks },
    };
    const first = await server.request("tools/call", params);
    assert.equal(first.resultType, "input_required");
    if (hasEnded) {
      place.write("root/go", "");
      await eventually(async () => (await server.call("runtime_status", {})).calls.running === 0);
    }

    const second = await server.request("tools/call", { ...params, requestState: first.requestState, inputResponses: { allow: yes } });

    assert.equal(second.structuredContent.stdout, hasEnded ? "" : "far\n");
    assert.equal((await server.request("tools/call", { ...params, requestState: first.requestState })).structuredContent.error.class, "conflict");
    assert.equal(await server.output(`cat marks; ${fetchPage}`), "ran\nfar\n");
  });
}

it("a client has 8 questions of jobs open, and the next job waits for an answer at a terminal", async (test) => {
  const place = new Workspace(test);
  const server = await place.serve(asks);
  server.answer = () => new Promise(() => {});
  for (let count = 1; count <= 8; count++) {
    await server.start(`curl -sS h${count}.far.example`);
    await eventually(() => server.questions.length === count);
  }
  const ninth = await server.start("curl -sS h9.far.example");
  await eventually(async () => (await server.status(ninth)).blocked);
  place.follow(await server.status(ninth));
  assert.deepEqual([(await server.status(ninth, 30_000)).exit_code, server.questions.length], [0, 8]);
});

it("no client can give the answer by a call of its own", async (test) => {
  const server = await new Workspace(test).serve();
  const given = { subject: "far.example", answer: "yes" };
  assert.ok((await server.request("tools/call", { name: "hosts/answer", arguments: given })).error);
  assert.ok((await server.request("hosts/answer", given)).error);
});

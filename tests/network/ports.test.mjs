import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { it } from "node:test";

import { untilExists, walls, Workspace } from "./support/workspace.mjs";
import { eventually, onFarSide, sh } from "./support/world.mjs";

const listen = (port, address) => `node -e 'http.createServer((q, r) => r.end("inside")).listen(${port}, "${address}", () => console.log("ready"))'`;
const page = async (url) => (await fetch(url, { headers: { Connection: "close" } })).text();
const isOpen = (port) => new Promise((tell) => connect(port, "127.0.0.1", function () { tell(this.destroy() && true); }).on("error", () => tell(false)));

for (const address of ["127.0.0.1", "::1", "0.0.0.0", "::"]) {
  it(`a job's port on ${address} opens on the loopback alone, outlasts the server, and closes with the job`, async (test) => {
    const place = new Workspace(test);
    const first = await place.serve();
    const job = await first.start(listen(5173, address), "ready");
    assert.deepEqual(job.ports, [{ port: 5173, url: `http://${walls === "landlock" && address === "::1" ? "[::1]" : "localhost"}:5173` }]);
    assert.equal(await page(job.ports[0].url), "inside");
    for (const where of ["203.0.113.1", "[2001:db8::1]"]) assert.throws(() => sh(`${onFarSide.join(" ")} curl -gs ${where}:5173`), { status: 7 });
    await first.kill();
    assert.equal(await page(job.ports[0].url), "inside");

    const second = await place.serve();
    assert.deepEqual((await second.call("job_list", {})).jobs[0].ports, job.ports);
    assert.deepEqual((await second.call("job_output", { job_id: job.job_id })).ports, job.ports);
    assert.equal((await second.call("job_cancel", { job_id: job.job_id })).ports, undefined);
    assert.equal(await isOpen(5173), false);
  });
}

it("a port that is taken in either family is given another", { skip: walls !== "namespaces" && "the job shares the machine's ports" }, async (test) => {
  const taken = createServer().listen(3000, "::1");
  test.after(() => taken.close());
  await once(taken, "listening");
  const server = await new Workspace(test).serve();
  const [{ port, url }] = (await server.start(listen(3000, "127.0.0.1"), "ready")).ports;
  assert.equal(port, 3000);
  assert.notEqual(new URL(url).port, "3000");
  assert.equal(await page(url), "inside");
  assert.equal(await server.output("curl -sS localhost:3000"), "inside");
});

it("a server that a short command leaves running has its port too", async (test) => {
  const server = await new Workspace(test).serve();
  const result = await server.run(`${listen(4000, "127.0.0.1")} & until curl -s localhost:4000; do sleep 0.01; done`);
  assert.equal(result.blocked, undefined);
  assert.equal(await page(result.ports[0].url), "inside");
});

it("a port that the job has closed leaves the list, and the list is bounded", async (test) => {
  const place = new Workspace(test);
  const server = await place.serve();
  const open = 'import socket, sys, os, time\nall = [socket.create_server(("127.0.0.1", 6000 + n)) for n in range(40)]\nprint("ready")\nwhile not os.path.exists("go"): time.sleep(0.01)';
  const job = await server.start(`python3 -c '${open}'; echo closed; ${untilExists("end")}`, "ready");
  assert.equal(job.ports.length, 16);
  place.write("root/go", "");
  await eventually(async () => !(await server.status(job)).ports);
  assert.equal(await isOpen(6000), false);
});

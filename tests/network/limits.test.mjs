// The gate's own limits, from below and from past them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { it } from "node:test";

import { walls, Workspace } from "./support/workspace.mjs";
import { folder, secret, watchFarSide } from "./support/world.mjs";

const timeout = 60_000;
const curl = "curl -sS --max-time 20";
const python = (code) => `python3 -c '${code}'`;
const withCredentialFor = (host) => `hosts = ["${host}"]
  credentials.TOKEN = { secret = "file:${folder}/secret", hosts = ["${host}"] }`;

/** In labels that are short enough. */
const nameOf = (bytes) => ".far.example".padStart(bytes, `${"a".repeat(49)}.`);

it("a host's name has 253 bytes", { timeout }, async (test) => {
  const place = new Workspace(test);
  assert.throws(() => place.bulkhead("allow", nameOf(254)), { stderr: /is no host/ });
  place.bulkhead("allow", nameOf(253));
  const reached = await (await place.serve()).run(`${curl} ${nameOf(253)}`);
  assert.deepEqual([reached.stdout, reached.hosts], ["far\n", [nameOf(253)]]);
});

it("headers of 64 KiB pass both ways where a credential is added", { timeout }, async (test) => {
  const service = createServer({ maxHeaderSize: 1 << 20 }, ({ headers: { a, b, authorization } }, response) => {
    response.writeHead(200, { a, b }).end(`${authorization === `Bearer ${secret}`} `);
  }).listen(0);
  await once(service, "listening");
  test.after(() => service.close());
  const host = `localhost:${service.address().port}`;
  const server = await new Workspace(test, withCredentialFor(host)).serve();
  const headers = '-H "Authorization: Bearer $TOKEN" -H "a: $half" -H "b: $half"';
  assert.equal(await server.output(`half=$(printf %032600d); ${curl} ${headers} -D head ${host}; grep -c ": $half" head`), "true 2\n");
});

it("larger headers get an answer that says so", { timeout }, async (test) => {
  const part = "x".repeat(50_000);
  const service = createServer((request, response) => response.writeHead(200, { a: part, b: part, c: part }).end()).listen(0);
  await once(service, "listening");
  test.after(() => service.close());
  const host = `localhost:${service.address().port}`;
  const server = await new Workspace(test, withCredentialFor(host)).serve();
  for (const [headers, subject] of [["", "The response"], ['-H "a: $part" -H "b: $part" -H "c: $part"', "A request"]]) {
    const { stdout, blocked } = await server.run(`part=$(printf %050000d); ${curl} ${headers} ${host}`);
    for (const text of [stdout, blocked[0].remedy]) assert.match(text, new RegExp(`${subject} has over 64 KiB of headers`));
  }
});

it("ssh's settings are followed through 16 includes, and not round a circle", { timeout }, async (test) => {
  const place = new Workspace(test);
  place.write(".ssh/known_hosts", "# none\n");
  for (let depth = 0; depth < 16; depth++) place.write(`.ssh/${depth || "config"}`, `Include config ${depth + 1}\n`);
  place.write(".ssh/16", "User deep\n");
  const copy = walls === "landlock" ? "$XDG_CONFIG_HOME/.." : "~";
  assert.equal(await (await place.serve()).output(`grep -c deep ${copy}/.ssh/config`), "1\n");
});

it("ssh files that all include each other are each read once", { timeout }, async (test) => {
  const place = new Workspace(test);
  place.write(".ssh/known_hosts", "# none\n");
  place.write(".ssh/config", "Include parts/*\n");
  for (let number = 0; number < 14; number++) place.write(`.ssh/parts/${number}`, "User part\nInclude parts/*\n");
  const copy = walls === "landlock" ? "$XDG_CONFIG_HOME/.." : "~";
  assert.equal(await (await place.serve()).output(`grep -c part ${copy}/.ssh/config`), "14\n");
});

it("requests past the 64 that may be open wait their turn, and are answered in order", { timeout }, async (test) => {
  const server = await new Workspace(test, withCredentialFor("far.example:8000")).serve();
  for (const count of [64, 65, 640]) {
    const talk = `import re, socket
s = socket.create_connection(("far.example", 8000), 20)
ask = lambda n: f"GET /say?text=n{n}n HTTP/1.1\\r\\nHost: far.example:8000\\r\\n" + "Connection: close\\r\\n" * (n == ${count - 1}) + "\\r\\n"
s.sendall("".join(map(ask, range(${count}))).encode())
print(*re.findall("n([0-9]+)n", s.makefile().read()), sep=",", end="")`;
    assert.equal(await server.output(python(talk)), [...Array(count).keys()].join());
  }
});

it("past the 256 forms of a secret that a connection learns, it is still sent and still hidden", { timeout }, async (test) => {
  const server = await new Workspace(test, withCredentialFor("far.example:8000")).serve();
  const seen = watchFarSide();
  const talk = `import base64, http.client, json, os
line = http.client.HTTPConnection("far.example", 8000, timeout=20)
for n in range(300):
  line.request("GET", "/echo", headers={"Authorization": b"Basic " + base64.b64encode(("u" * (n % 3) + str(n) + ":" + os.environ["TOKEN"]).encode())})
  print(json.load(line.getresponse())["authorization"][6:])`;
  const echoes = (await server.run(python(talk), { max_output_bytes: 65_536 })).stdout.trim().split("\n");
  const sent = seen().filter(({ headers }) => headers).map(({ headers }) => atob(headers.authorization.slice(6)).split(":")[1]);
  assert.deepEqual(sent, Array(300).fill(secret));
  assert.equal(echoes.length, 300);
  assert.deepEqual(echoes.filter((echo) => Buffer.from(echo, "base64").includes(secret.slice(4, 12))), []);
});

it("lookups past the 256 that may be open are answered, at the latest when they are repeated", { timeout }, async (test) => {
  const server = await new Workspace(test, 'hosts = ["*.far.example"]').serve();
  for (const count of [256, 257]) {
    const ask = `const resolver = new dns.promises.Resolver({ timeout: 500, tries: 10 });
      Promise.all(Array.from({ length: ${count} }, (_, n) => resolver.resolve4("h" + n + ".far.example"))).then((all) => console.log(new Set(all.flat()).size))`;
    assert.equal(await server.output(`node -e '${ask}'`), `${count}\n`);
  }
});

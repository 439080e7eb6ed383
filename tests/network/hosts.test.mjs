import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { it } from "node:test";

import { asUser, gates, program, targetsOf, untilExists, walls, Workspace } from "./support/workspace.mjs";
import { eventually, folder, onFarSide, sh, watchFarSide } from "./support/world.mjs";

const curl = "curl -gsS --max-time 20";
const python = (code) => `python3 -c '${code}'`;

async function machinesService(test) {
  const service = createServer((request, response) => response.end("machine\n")).listen(0);
  await once(service, "listening");
  test.after(() => service.close());
  return service.address().port;
}

it("a host is refused, and not looked up, until the user allows it", async (test) => {
  const place = new Workspace(test);
  const server = await place.serve();
  const seen = watchFarSide();
  const refused = await server.run(`getent hosts data.far.example; ${curl} https://far.example`);
  assert.equal(refused.exit_code, 7);
  assert.deepEqual(targetsOf(refused), ["far.example"]);
  assert.equal(refused.hosts, undefined);
  assert.deepEqual(seen(), []);

  place.follow(refused);

  const reached = await server.run(`${curl} https://far.example`);
  assert.deepEqual([reached.stdout, reached.hosts, reached.blocked], ["far\n", ["far.example"], undefined]);
  assert.equal((await server.run("true")).hosts, undefined);
  assert.match(place.bulkhead("allow", "--list"), /connect +far\.example/);
  place.bulkhead("allow", "--revoke", "FAR.example");
  assert.deepEqual(targetsOf(await server.run(`${curl} far.example`)), ["far.example"]);
  assert.deepEqual(JSON.parse(place.bulkhead("audit", "list", "--json")).events.map(({ what }) => what), ["grant", "grant_revoke"]);
});

it("a grant is for one workspace, unless it is for all", async (test) => {
  const place = new Workspace(test);
  const server = await place.serve();
  place.bulkhead("allow", "far.example", "--root", "/usr");
  assert.equal((await server.run(`${curl} far.example`)).exit_code, 7);
  place.bulkhead("allow", "far.example", "--everywhere");
  assert.equal(await server.output(`${curl} far.example`), "far\n");
  place.bulkhead("allow", "far.example:80");
  assert.match(place.bulkhead("allow", "--revoke", "far.example:80"), /still allowed by far\.example, for everywhere/);
  assert.throws(() => place.bulkhead("allow", "--revoke", "far.example"), /which --everywhere revokes/);
});

it("settings take patterns, ports and ranges", async (test) => {
  const server = await new Workspace(test, 'hosts = ["*.Far.Example:8000", "six.example", "10.0.0.0/24:80"]').serve();
  for (const where of ["a.b.far.example:8000", "six.example", "10.0.0.5"]) assert.equal(await server.output(`${curl} ${where}`), "far\n");
  const refusals = { "a.far.example": "a.far.example:80", "far.example:8000": "far.example", "203.0.113.2": "203.0.113.2:80", "10.0.0.5:8000": "10.0.0.5:8000" };
  for (const [where, target] of Object.entries(refusals)) assert.deepEqual(targetsOf(await server.run(`${curl} ${where}`)), [target]);
});

it("`network = true` is every public address, and the others need naming", async (test) => {
  const port = await machinesService(test);
  const place = new Workspace(test, "network = true");
  const server = await place.serve();
  for (const where of ["far.example", "six.example", "203.0.113.2", "[2001:db8::2]", "[::ffff:203.0.113.2]"]) {
    assert.equal(await server.output(`${curl} ${where}`), "far\n");
  }
  const ofFarSide = ["lan.example", "link.example", "lan6.example", "10.0.0.5", "[fd00::5]", "[::ffff:10.0.0.5]"];
  const ofMachine = ["loop.example", "loop6.example", "own.example", "own6.example", "localhost", "0.0.0.0", "203.0.113.1", "[2001:db8::1]"];
  for (const where of [...ofFarSide, ...ofMachine.map((each) => `${each}:${port}`)]) {
    const refused = await server.run(`${curl} '${where}'`);
    assert.equal(refused.stdout, "", where);
    place.follow(refused);
    assert.equal(await server.output(`${curl} '${where}'`), ofFarSide.includes(where) ? "far\n" : "machine\n");
    place.bulkhead("allow", "--revoke", refused.blocked[0].target);
  }
  assert.equal((await server.run(`${curl} missing.example`)).exit_code, 6);
});

it("an allowed name opens no private address", async (test) => {
  const refused = await (await new Workspace(test, 'hosts = ["lan.example"]').serve()).run(`${curl} lan.example`);
  assert.deepEqual(targetsOf(refused), ["10.0.0.5:80"]);
  assert.match(refused.blocked[0].remedy, /where lan\.example leads/);
});

it("a service of the machine is given by its port, and a closed port is not blamed on the sandbox", async (test) => {
  const [named, other] = [await machinesService(test), await machinesService(test)];
  const server = await new Workspace(test, `hosts = ["localhost:${named}"]`).serve();
  const reached = await server.run(`${curl} localhost:${named}`);
  assert.deepEqual([reached.stdout, reached.hosts], ["machine\n", [`localhost:${named}`]]);
  assert.deepEqual(targetsOf(await server.run(`${curl} localhost:${other}`)), [`localhost:${other}`]);
  const closed = await server.run(`${curl} localhost:9`);
  assert.deepEqual([closed.exit_code, closed.blocked], [7, undefined]);
});

it("a connection is as it would be outside, for a program that knows of no proxy", async (test) => {
  const server = await new Workspace(test, 'hosts = ["far.example"]').serve();
  const talk = `import socket
for timeout in (None, 20):
  s = socket.create_connection(("far.example", 7000), timeout); f = s.makefile()
  print(f.readline().strip()); s.sendall(b"x" * 5000000); s.shutdown(socket.SHUT_WR); print(f.read().strip())
  try: socket.create_connection(("far.example", 9), timeout)
  except ConnectionRefusedError: print("refused")`;
  assert.equal(await server.output(python(talk)), "hello\n5000000\nrefused\n".repeat(2));
  assert.equal(await server.output("head -1 < /dev/tcp/far.example/7000"), "hello\n");
  const many = 'Promise.all(Array.from({ length: 200 }, () => fetch("https://far.example").then((r) => r.text()))).then((all) => console.log(new Set(all)))';
  assert.equal(await server.output(`node -e '${many}'`), "Set(1) { 'far\\n' }\n");
});

for (const [address, where] of [["203.0.113.77", "203.0.113.77"], ["2001:db8::77", "[2001:db8::77]"]]) {
  it(`a slow server at ${address} holds up no event loop, and is not taken for connected`, async (test) => {
    const server = await new Workspace(test, `hosts = ["${where}:7000"]`).serve();
    sh(`ip neighbour add ${address} dev near lladdr $(${onFarSide.join(" ")} ip -br link show far | awk '{print $3}')`);
    const wait = `const socket = net.connect(7000, "${address}").on("data", (part) => process.exit(console.log(part + "")));
      setTimeout(() => console.log(socket.connecting ? "waiting" : "early"), 100)`;
    const job = await server.start(`node -e '${wait}'`, "waiting|early");
    sh(`${onFarSide.join(" ")} ip address add ${address} dev far ${address === where ? "" : "nodad"}`);
    assert.equal((await server.status(job, 30_000)).output_tail.trim(), "waiting\nhello");
  });
}

it("records other than addresses are looked up for allowed names alone", async (test) => {
  const server = await new Workspace(test, 'hosts = ["far.example"]').serve();
  const seen = watchFarSide();
  const ask = (name) => server.output(`node -e 'dns.resolveTxt("${name}", (error, found) => console.log(error?.code ?? found[0][0]))'`);
  assert.equal(await ask("other.example"), "ENODATA\n");
  assert.deepEqual(seen(), []);
  assert.equal(await ask("far.example"), "hello\n");
});

it("a program that is linked with musl looks up names", async (test) => {
  const server = await new Workspace(test, 'hosts = ["far.example"]').serve();
  const source = `#include <netdb.h>
#include <stdio.h>
int main(int count, char** words) {
  struct addrinfo* found;
  char greeting[7] = "";
  int line = socket(AF_INET, SOCK_STREAM, 0), error = getaddrinfo(words[1], "7000", 0, &found);
  if (!error && !connect(line, found->ai_addr, found->ai_addrlen)) recv(line, greeting, 6, MSG_WAITALL);
  printf("%s", error ? gai_strerror(error) : greeting);
}`;
  assert.equal(await server.output(`musl-gcc -static -xc -o greet - <<'END'\n${source}\nEND\n./greet far.example`), "hello\n");
});

it("the answer to a lookup comes from the server that was asked, however it is received", async (test) => {
  const server = await new Workspace(test, 'hosts = ["far.example"]').serve();
  const ask = `import re, socket
server = (re.search("nameserver (.*)", open("/etc/resolv.conf").read())[1], 53)
query = b"id\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0\\3far\\7example\\0\\0\\20\\0\\1"
for timeout in (None, 20):
  s = socket.socket(type=socket.SOCK_DGRAM); s.settimeout(timeout); s.bind(("", 0)); s.sendto(query, server)
  print(s.recvfrom(2, socket.MSG_PEEK) == (b"id", server), end=" ")
  reply, sender = s.recvfrom(512); print(reply[-5:], sender == server)
  s = socket.socket(type=socket.SOCK_DGRAM); s.settimeout(timeout); s.connect(server); s.send(query)
  parts = bytearray(1), bytearray(1); size, more, flags, sender = s.recvmsg_into(parts, 64)
  print(size, b"".join(parts), more, flags == socket.MSG_TRUNC, sender == server)
near, far = socket.socketpair(); near.send(b"other"); near.send(b"s"); print(far.recvmsg(5)[0], far.recvfrom(5)[0])`;
  assert.equal(await server.output(python(ask)), `${"True b'hello' True\n2 b'id' [] True True\n".repeat(2)}b'other' b's'\n`);
});

it("a wait for an answer that never comes ends at a signal or at its time limit", async (test) => {
  const server = await new Workspace(test).serve();
  const wait = `import signal, socket, struct
s = socket.socket(type=socket.SOCK_DGRAM); s.bind(("", 0))
signal.signal(signal.SIGALRM, signal.default_int_handler)
try: signal.setitimer(signal.ITIMER_REAL, 0.1); s.recvfrom(512)
except KeyboardInterrupt: print("signal")
s.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 0, 50000))
try: s.recvfrom(512)
except BlockingIOError: print("limit")
try: socket.socket(type=socket.SOCK_DGRAM).bind(("127.0.0.1", 4599)); print("serves")
except OSError: print("refused")`;
  assert.equal(await server.output(python(wait)), `signal\nlimit\n${walls === "landlock" ? "refused" : "serves"}\n`);
});

it("no datagram leaves, whatever is allowed", async (test) => {
  const server = await new Workspace(test, "network = true").serve();
  const seen = watchFarSide();
  const send = `import socket
s = socket.socket(type=socket.SOCK_DGRAM)
try: s.sendto(b"\\0\\1\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0\\4leak\\0\\0\\x1c\\0\\1", ("203.0.113.2", 53))
except OSError: pass
s.connect(("203.0.113.2", 123))`;
  assert.match((await server.run(python(send))).blocked[0].remedy, /Only TCP/);
  assert.deepEqual(seen(), []);
});

it("connections are bounded, and the next command has them all again", async (test) => {
  const server = await new Workspace(test, 'hosts = ["far.example"]').serve();
  const hoard = `import resource, socket
resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048)); held = []
try:
  while len(held) < 1100: held.append(socket.create_connection(("far.example", 7000), 20))
except OSError: print(len(held))`;
  const { stdout, blocked } = await server.run(python(hoard));
  assert.ok(Number(stdout) > 1000 && Number(stdout) <= 1024, stdout);
  assert.match(blocked[0].remedy, /1024 connections/);
  await eventually(async () => (await server.run(`${curl} far.example`)).stdout === "far\n");
});

it("an authority that commands keep changing does not fill the state folder", async (test) => {
  const place = new Workspace(test, 'hosts = ["far.example"]');
  place.write("root/ours.pem", readFileSync(place.env.SSL_CERT_FILE));
  place.env.SSL_CERT_FILE = join(place.root, "ours.pem");
  const server = await place.serve();
  for (let round = 0; round < 12; round++) await server.output(`${curl} https://far.example; sed '/END/q' ours.pem > first; cat first >> ours.pem`);
  assert.equal(sh(`ls ${place.state}/sandboxes/*/trusted-* | wc -l`), "16\n");
});

it("a hundred refused hosts make one line", async (test) => {
  const refused = await (await new Workspace(test).serve()).run("curl -s 'h[1-100].example'");
  assert.deepEqual(targetsOf(refused), ["h1.example, h2.example, h3.example, h4.example and 96 more"]);
  assert.equal(refused.shown.match(/\[blocked/g).length, 1);
  assert.match(refused.shown, /allow h1\.example .* h16\.example --root/);
});

it("the lists of hosts are bounded, and the connections past them work", async (test) => {
  const server = await new Workspace(test, 'hosts = ["*.far.example"]').serve();
  const reached = await server.run("curl -sS 'h[1-65].far.example'");
  assert.deepEqual([reached.stdout, reached.hosts.length, reached.hosts.at(-1)], ["far\n".repeat(65), 64, "h64.far.example"]);
  const refused = await server.run("curl -s 'h[1-2100].example'; curl -sS a.far.example");
  assert.equal(refused.stdout, "far\n");
  assert.match(targetsOf(refused).join(), /^h1\.example, .* 996 more$/);
});

it("a host that comes with a warning is not offered among many", async (test) => {
  const refused = await (await new Workspace(test).serve()).run(`curl -s localhost:${await machinesService(test)}; curl -s 'h[1-5].example'`);
  assert.match(refused.shown, /localhost:\d+, .*allow h1\.example .* h5\.example --root/);
});

it("a job keeps its network when the server dies, and loses a host that is revoked", async (test) => {
  const place = new Workspace(test);
  place.bulkhead("allow", "far.example");
  const first = await place.serve();
  const job = await first.start(`${untilExists("go")}; curl -sN far.example/endless > got; echo $?; ${curl} far.example`);
  await first.kill();
  place.write("root/got", "");
  place.write("root/go", "");
  await eventually(() => readFileSync(join(place.root, "got"), "utf8") === "open\n");

  place.bulkhead("allow", "--revoke", "far.example");

  const ended = await (await place.serve()).status(job, 30_000);
  assert.match(ended.output_tail, /^56\ncurl: \(7\)/);
  assert.deepEqual([ended.hosts, targetsOf(ended)], [["far.example"], ["far.example"]]);
});

it("a gate starts at the first need, again if it is killed, and ends with its sandbox", async (test) => {
  await eventually(() => gates().length === 0);
  const place = new Workspace(test, 'hosts = ["far.example"]');
  const server = await place.serve();
  await server.output("true");
  assert.deepEqual(gates(), []);
  const job = await server.start(`${curl} far.example; ${untilExists("go")}; ${curl} far.example`, "far");
  process.kill(gates()[0], "SIGKILL");
  await eventually(() => gates().length === 0);
  place.write("root/go", "");
  assert.equal((await server.status(job, 30_000)).output_tail, "far\nfar\n");
  await eventually(() => gates().length === 0);
});

it("without its gate, a command fails at once and the result says why", async (test) => {
  const place = new Workspace(test, "network = true");
  for (const part of ["bin", "libexec"]) cpSync(join(dirname(program), "..", part), join(place.home, "copy", part), { recursive: true });
  rmSync(join(place.home, "copy/libexec/bulkhead/bulkhead-gate"));
  const call = place.spawn(...asUser, join(place.home, "copy/bin/bulkhead"), "call", "shell_run", `command=${curl} 203.0.113.2`);
  assert.match(`${(await once(call.stdout, "data"))[0]}`, /network gate did not start/);
});

it("the user's proxy is used, with its password and its exceptions", async (test) => {
  const proxy = "http://me:p%40ss@10.0.0.5:3128";
  const server = await new Workspace(test, "network = true", { https_proxy: proxy, HTTP_PROXY: proxy, no_proxy: "localhost, .other.example" }).serve();
  const seen = watchFarSide();
  assert.equal(await server.output(`${curl} https://behind-proxy.example far.example/a https://other.example far.example:8000`), "far\nby proxy\nfar\nfar\n");
  const proxied = seen().filter((each) => each.proxied);
  assert.deepEqual(proxied.map((each) => each.proxied), ["behind-proxy.example:443", "http://far.example/a", "far.example:8000"]);
  assert.deepEqual(new Set(proxied.map(({ login }) => login)), new Set([`Basic ${btoa("me:p@ss")}`]));
  assert.match((await server.run(`${curl} far.example -H 'Host: lan.example'`)).stdout, /not plainly for this host/);
  assert.deepEqual(targetsOf(await server.run(`${curl} https://lan.example`)), ["10.0.0.5:443"]);
  assert.doesNotMatch(await server.output("env"), /p%40ss/);
});

it("a proxy and an authority that the user's files name are used too", async (test) => {
  const place = new Workspace(test, 'hosts = ["behind-proxy.example"]', { SSL_CERT_FILE: undefined });
  place.write(".npmrc", `\uFEFFhttps-proxy=http://10.0.0.5:3128/\r\n\r\ncafile=${place.home}/company.pem\r\n`);
  assert.equal(await (await place.serve()).output(`${curl} https://behind-proxy.example`), "far\n");
});

it("a proxy in a file that commands can write is not used", async (test) => {
  const place = new Workspace(test, 'hosts = ["far.example"]');
  place.write("root/npmrc", "proxy=http://10.0.0.5:3128\n");
  symlinkSync(join(place.root, "npmrc"), join(place.home, ".npmrc"));
  assert.equal(await (await place.serve()).output(`${curl} far.example`), "far\n");
});

it("a command's own network namespace is left alone", { skip: walls !== "namespaces" && "it can make none" }, async (test) => {
  const server = await new Workspace(test).serve();
  const talk = python('import socket; s = socket.create_server(("127.0.0.1", 0)); socket.create_connection(s.getsockname())');
  await server.output(`unshare -Ucn --keep-caps sh -ec 'ip link set lo up; exec "$@"' sh ${talk}; getent ahostsv4 far.example`);
});

it("a tenant has its own hosts, and its job loses one that a reload takes away", { skip: walls !== "namespaces" && "a host needs namespaces" }, async (test) => {
  const place = new Workspace(test);
  place.write("other/file", "");
  const settle = (hosts) =>
    place.write(".config/bulkhead/config.toml",
      `host.listen = "127.0.0.1:8765"
       tenants.a = { roots = ["${place.root}"], anonymous = true, hosts = ${JSON.stringify(hosts)} }
       tenants.b = { roots = ["${place.home}/other"], anonymous = true, credentials.TOKEN = { secret = "file:${folder}/secret", hosts = ["other.example"] } }`);
  settle(["far.example"]);
  const host = place.spawn(...asUser, program, "host");
  const call = async (tenant, name, given) => {
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: given } });
    const reply = await fetch(`http://127.0.0.1:8765/t/${tenant}/mcp`, { method: "POST", body, headers: { "Content-Type": "application/json" } });
    return (await reply.json()).result.structuredContent;
  };
  await eventually(() => call("a", "job_list", {}).catch(() => false));
  assert.match((await call("b", "shell_run", { command: `${curl} far.example` })).blocked[0].remedy, /operator can add it to `hosts`/);
  sh("git init -q --bare www/tenants.git");
  const push = "git init -q; git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m a; git push -q https://other.example/tenants.git HEAD";
  assert.equal((await call("b", "shell_run", { command: push })).exit_code, 0);
  const job = await call("a", "job_start", { command: "python3 -m http.server 8123 & curl -sN far.example/endless; kill %1", until: "(?s)open" });
  assert.deepEqual(job.hosts, ["far.example"]);
  const portsNow = async () => (await call("a", "job_status", { job_id: job.job_id })).ports;
  await eventually(portsNow);
  assert.match((await portsNow())[0].url, /^http:\/\/8123-\w+\.localhost:8765$/); // A preview, and no port of the machine.

  settle([]);
  host.kill("SIGHUP");

  await eventually(async () => (await call("a", "job_status", { job_id: job.job_id }).catch(() => ({}))).ended_at);
  place.write(".config/bulkhead/config.toml", "");
});

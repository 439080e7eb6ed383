// The counts and sizes that only the code of the gate and the sandbox states.
import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { it } from "node:test";

import { targetsOf, Workspace } from "./support/workspace.mjs";
import { authority, folder, onFarSide, sh } from "./support/world.mjs";

const [timeout, KiB] = [60_000, 1024];
const curl = "curl -sS --max-time 20";
const python = (code) => `python3 -c 'import errno, os, queue, socket, struct, threading\n${code}'`;

async function listen(test, place, serve) {
  const service = createServer((socket) => serve(socket.on("error", () => {}))).listen(place);
  await once(service, "listening");
  test.after(() => service.close());
  return service.address().port;
}

/** Its user's agent answers each whole message with success, in as many bytes. */
async function serveWithAgent(test, host) {
  const path = join(folder, `agent-${host}`);
  await listen(test, path, (socket) => {
    let held = Buffer.alloc(0);
    socket.on("data", (part) => {
      held = Buffer.concat([held, part]);
      if (held.length < 4 || held.length < 4 + held.readUInt32BE()) return;
      socket.write(held.fill(6, 4));
      held = Buffer.alloc(0);
    });
  });
  return new Workspace(test, `hosts = ["ssh-agent", "${host}"]`, { SSH_AUTH_SOCK: path }).serve();
}

/** `ask` gives the size of the agent's answer, or 0 if the line is closed. */
const agentClient = `field = lambda text: struct.pack(">I", len(text)) + text
agent = socket.socket(socket.AF_UNIX)
agent.connect(os.environ["SSH_AUTH_SOCK"])
def ask(message):
  try:
    agent.sendall(field(message))
    answer = agent.makefile("rb")
    return answer.read(int.from_bytes(answer.read(4), "big")).count(6)
  except ConnectionError: return 0`;

const lookupClient = `resolver = (open("/etc/resolv.conf").read().split("nameserver")[1].split()[0], 53)
new = lambda: socket.socket(type=socket.SOCK_DGRAM)
def ask(line, word):
  line.sendto(struct.pack(">6H6p8px2H", 1, 256, 1, 0, 0, 0, word, b"example", 1, 1), resolver)
  return line.recvfrom(512)`;

it("a name that is looked up after 16,384 others leads to its host", { timeout }, async (test) => {
  const server = await new Workspace(test, 'hosts = ["far.example"]').serve();
  const many = python(`${lookupClient}\nline = new()\nprint(len({ask(line, b"%05d" % n)[0][-4:] for n in range(16383)}))`);
  assert.equal(await server.output(`${many}; ${curl} far.example; getent ahosts other.example > /dev/null; ${curl} far.example`), "16383\nfar\nfar\n");
  const across = python(`${lookupClient}\nline = new()
for batch in range(5):
  address = socket.gethostbyname("far.example")
  for n in range(4000): ask(line, b"%c%04d" % (97 + batch, n))
  print(socket.create_connection((address, 7000), 20).recv(5).decode())`);
  assert.equal(await server.output(across), "hello\n".repeat(5));
});

it("the first 8 addresses of a name are tried", { timeout }, async (test) => {
  // Their prefix is alike, so the order stays as it is given.
  const records = [...Array(9).keys()].flatMap((n) => [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 203, 0, 113, 16 + n]);
  const resolver = createSocket("udp4", (query, { port, address }) => {
    const question = query.subarray(12, query.indexOf(0, 12) + 5);
    const [count, data] = question.at(-3) === 1 ? [9, records] : [0, []];
    resolver.send(Buffer.from([query[0], query[1], 0x81, 0x80, 0, 1, 0, count, 0, 0, 0, 0, ...question, ...data]), port, address);
  }).bind(53, "127.0.0.1");
  await once(resolver, "listening");
  test.after(() => resolver.close());
  sh(`for last in {16..24}; do ${onFarSide.join(" ")} ip address add 203.0.113.$last dev far; done
      echo nameserver 127.0.0.1 > near.conf; mount --bind near.conf /etc/resolv.conf`);
  test.after(() => sh("umount /etc/resolv.conf"));
  const place = new Workspace(test, 'hosts = ["many.example"]');
  for (const nth of [8, 9]) {
    const code = `http.createServer((_, response) => response.end("${nth}")).listen(${9000 + nth}, "203.0.113.${15 + nth}", () => console.log())`;
    await once(place.spawn(...onFarSide, process.execPath, "-e", code).stdout, "data");
  }
  const server = await place.serve();
  assert.equal(await server.output(`${curl} many.example:9008`), "8");
  assert.match((await server.run(`${curl} many.example:9009`)).stderr, /^curl: \(7\)/);
});

it("a proxy's answer of 16 KiB opens a tunnel, a longer one does not, and none of it reaches the command", { timeout }, async (test) => {
  const tunnelAfter = async (bytes) => {
    const answer = `${"HTTP/1.1 200 OK\r\nA: ".padEnd(bytes - 4, "a")}\r\n\r\n`;
    const port = await listen(test, 0, (socket) => socket.once("data", () => socket.end(`${answer}far\n`)));
    const server = await new Workspace(test, 'hosts = ["far.example"]', { https_proxy: `http://127.0.0.1:${port}` }).serve();
    return server.run("cat < /dev/tcp/far.example/443");
  };
  assert.equal((await tunnelAfter(16 * KiB)).stdout, "far\n");
  const past = await tunnelAfter(16 * KiB + 1);
  assert.equal(past.stdout, "");
  assert.match(past.blocked[0].remedy, /over 16 KiB/);
});

it("the agent signs for a server that proves itself in its first 16 KiB, and no later", { timeout }, async (test) => {
  // The rest comes only when it is asked for, so the gate cannot read both parts at once.
  const port = await listen(test, 0, (socket) => socket.once("data", () => socket.write("late")).write(`${"SSH-".padEnd(16 * KiB - 5)}early`));
  const server = await serveWithAgent(test, `localhost:${port}`);
  const logIn = (signature) => python(`${agentClient}
line = socket.create_connection(("localhost", ${port})).makefile("rwb")
line.read(${16 * KiB}); line.write(b"?"); line.flush(); line.read(4)
assert ask(bytes([27]) + b"".join(map(field, [b"session-bind@openssh.com", b"key", b"id", b"${signature}"])))
print(ask(bytes([13]) + field(b"key") + field(field(b"id") + bytes([50]))) > 0)`);
  assert.equal(await server.output(logIn("early")), "True\n");
  const past = await server.run(logIn("late"));
  assert.deepEqual([past.stdout, targetsOf(past)], ["False\n", ["ssh-agent"]], past.shown);
});

it("messages of 256 KiB pass to and from the agent, and a larger one ends only its own line", { timeout }, async (test) => {
  const server = await serveWithAgent(test, "far.example");
  for (const [bytes, answered] of [[256 * KiB + 1, 0], [2560 * KiB, 0], [256 * KiB, 256 * KiB]]) {
    const { stdout, shown } = await server.run(python(`${agentClient}\nprint(ask(bytes([11]) * ${bytes}))`));
    assert.deepEqual([stdout, shown.includes("over 256 KiB")], [`${answered}\n`, answered === 0]);
  }
});

it("an answer of the agent that has over 256 KiB is not passed on", { timeout }, async (test) => {
  const answer = Buffer.alloc(4 + 256 * KiB + 1, 6);
  answer.writeUInt32BE(answer.length - 4);
  const path = join(folder, "wordy-agent");
  await listen(test, path, (socket) => socket.once("data", () => socket.write(answer)));
  const server = await new Workspace(test, 'hosts = ["ssh-agent"]', { SSH_AUTH_SOCK: path }).serve();
  const { stdout, blocked } = await server.run(python(`${agentClient}\nprint(ask(bytes([11])))`));
  assert.equal(stdout, "0\n");
  assert.match(blocked[0].remedy, /over 256 KiB/);
});

it("an authority at the end of a file of 4 MiB is trusted, and a larger file is named", { timeout }, async (test) => {
  const place = new Workspace(test, 'hosts = ["far.example"]');
  place.write("company.pem", readFileSync(authority, "utf8").padStart(4096 * KiB, "\n"));
  assert.equal(await (await place.serve()).output(`${curl} https://far.example`), "far\n");
  place.write("company.pem", readFileSync(authority, "utf8").padStart(4096 * KiB + 1, "\n"));
  assert.match((await (await place.serve()).run("true")).error.message, /company\.pem .* over 4 MiB/);
});

it("calls past the 256 that may wait fail at once, and the others go on", { timeout }, async (test) => {
  for (const count of [257, 640]) {
    const wait = `os.mkfifo("pipe")
ends = queue.Queue()
def write():
  try: ends.put(os.close(os.open("pipe", os.O_WRONLY)) or "opened")
  except OSError as error: ends.put(errno.errorcode[error.errno])
for _ in range(${count}): threading.Thread(target=write).start()
print(*{ends.get() for _ in range(${count - 256})})
os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
print(*{ends.get() for _ in range(256)})`;
    assert.equal(await (await new Workspace(test).serve()).output(python(wait)), "EAGAIN\nopened\n");
  }
});

it("a socket for lookups outlasts 4,095 newer ones, and new ones work past that", { timeout }, async (test) => {
  const server = await new Workspace(test, 'hosts = ["far.example"]').serve();
  const ask = `${lookupClient}\nfirst = new()\nworks = lambda line: ask(line, b"other")[1] == resolver
print(all(works(new()) for _ in range(4095)), works(first), works(new()))`;
  assert.equal(await server.output(`${python(ask)}; ${curl} far.example`), "True True True\nfar\n");
});

it("4,096 links in a folder of PATH are followed, and the one past them is named", { timeout }, async (test) => {
  for (const count of [4096, 4097]) {
    const place = new Workspace(test);
    place.env.PATH += `:${place.home}/links`;
    for (const name of ["links", "kept"]) mkdirSync(join(place.home, name));
    for (let n = 0; n < count; n++) {
      writeFileSync(join(place.home, `kept/p${n}`), "#!/bin/sh\n", { mode: 0o755 });
      symlinkSync(`../kept/p${n}`, join(place.home, `links/p${n}`));
    }
    const result = await (await place.serve()).run(`for each in ${place.home}/links/*; do read < $each || $each; done`);
    assert.equal(result.blocked?.length ?? 0, count - 4096, result.shown);
  }
});

it("writes past the 256 refusals that are noted still fail, and the next command's are told", { timeout }, async (test) => {
  const place = new Workspace(test);
  const server = await place.serve();
  await server.output("git init -q");
  for (const count of [256, 257, 2560]) {
    const result = await server.run(`for n in {1..${count}}; do : > .git/hooks/__pycache__$n; done 2> /dev/null
      for n in {1..${count}}; do echo > .git/hooks/${count}-$n || echo; done 2> /dev/null | wc -l`);
    assert.deepEqual([result.stdout, targetsOf(result)?.[0]], [`${count}\n`, join(place.root, `.git/hooks/${count}-1`)], result.shown);
  }
});

// A front before two hosts that each have their own nginx, all as `bulkhead install` writes them.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";

import WebSocket from "ws";

import { Host, program } from "../../../tests/interop/support/host.mjs";
import { freePort, makeCertificate, startNginx, trustingFetch } from "../../../tests/interop/support/nginx.mjs";

const admin = "an-admin-token-that-both-hosts-have";

async function startHost(test, origin, certificates) {
  const port = await freePort();
  const host = await Host.forTest(test, {}, (folder) => {
    writeFileSync(join(folder, "admin"), admin, { mode: 0o600 });
    return `[host]\nbehind_proxy = true\npublic_url = "${origin}"\npreview_url = "https://*.preview.test:${port}"\nadmin_token = "file:admin"
      nginx = { certificate = "${certificates}/cert.pem", certificate_key = "${certificates}/key.pem" }`;
  });
  const settings = join(host.folder, "config.toml");
  writeFileSync(settings, readFileSync(settings, "utf8").replace("[host]", `[host]\nlisten = "${new URL(host.origin).host}"`));
  const { files } = JSON.parse(host.run("install", "--prefix", join(host.folder, "staged"), "--json"));
  const site = readFileSync(files.find(({ path }) => path.endsWith(".conf")).path, "utf8");
  // On one machine, they cannot all have the public port.
  await startNginx(test, host.folder, site.replace(/listen \d+/, `listen ${port}`));
  return { host, port };
}

async function startFront(test, folder, origin, hosts, authority, pinned = {}) {
  mkdirSync(folder);
  writeFileSync(
    join(folder, "front.toml"),
    `[front]\npublic_url = "${origin}"\ncertificate = "../cert.pem"\ncertificate_key = "../key.pem"\nauthority = "${authority}"
     hosts = { east = "127.0.0.1:${hosts[0].port}", west = "127.0.0.1:${hosts[1].port}" }
     tenants = { ${Object.entries(pinned).map(([name, host]) => `${name} = "${host}"`)} }`,
  );
  const { files } = JSON.parse(execFileSync(program, ["install", "--config", "front.toml", "--prefix", "staged", "--json"], { cwd: folder }));
  await startNginx(test, folder, readFileSync(files[0].path, "utf8"));
}

async function startAll(test) {
  const { folder } = await Host.forTest(test, {}, () => "[host]");
  makeCertificate(folder, "DNS:localhost");
  const origin = `https://localhost:${await freePort()}`;
  const hosts = [await startHost(test, origin, folder), await startHost(test, origin, folder)];
  await startFront(test, join(folder, "front"), origin, hosts, "../cert.pem");
  const ask = (token, method, path, body, at = origin) => trustingFetch(folder)(at + path, { method, headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" }, body });
  const call = async ({ name, token }, tool, args) => {
    const message = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: tool, arguments: args } };
    return (await (await ask(token, "POST", `/t/${name}/mcp`, JSON.stringify(message))).json()).result.structuredContent;
  };
  return { folder, origin, hosts, ask, call };
}

it("new tenants are placed, reached and deleted through a front that is not edited", { timeout: 120_000 }, async (test) => {
  const { origin, hosts, ask, call } = await startAll(test);
  for (let count = 0; count < 30; count++) {
    const made = await ask(admin, "POST", "/v1/tenants", JSON.stringify(count % 2 ? { name: `t${count}` } : {}));
    assert.equal(made.status, 201);
    const tenant = await made.json();
    assert.equal(tenant.url, `${origin}/t/${tenant.name}/mcp`);
    assert.equal((await ask(admin, "POST", "/v1/tenants", JSON.stringify({ name: tenant.name }))).status, 200);
    assert.equal((await ask(tenant.token, "PUT", `/t/${tenant.name}/files/data`, "x".repeat(count === 1 ? 2e7 : 5))).status, 201);
    assert.equal((await call(tenant, "fs_stat", { path: "data" })).size, count === 1 ? 2e7 : 5);
  }
  assert.equal((await ask(admin, "DELETE", "/v1/tenants/t1")).status, 204);

  const counts = hosts.map(({ host }) => JSON.parse(host.run("tenant", "list", "--json")).tenants.length);
  assert.ok(counts[0] > 0 && counts[1] > 0 && counts[0] + counts[1] === 29, `${counts}`);
  for (const { host } of hosts) assert.equal((await ask(host.tokenOf("--admin"), "GET", "/v1/tenants/t3")).status, 401);
});

it("a tenant that the front's file names is made, found and reached on that host", { timeout: 120_000 }, async (test) => {
  const { folder, hosts, ask } = await startAll(test);
  const names = Array.from({ length: 12 }, (_, count) => `t${count}`);
  const front = `https://localhost:${await freePort()}`;
  await startFront(test, join(folder, "pinned"), front, hosts, "../cert.pem", Object.fromEntries(names.map((name) => [name, "west"])));
  for (const name of names) {
    const { token } = await (await ask(admin, "POST", "/v1/tenants", JSON.stringify({ name }), front)).json();
    assert.equal((await ask(token, "PUT", `/t/${name}/files/data`, "x", front)).status, 201);
    assert.equal((await ask(admin, "GET", `/v1/tenants/${name}`, undefined, front)).status, 200);
  }
  assert.equal(hosts[0].host.run("tenant", "list"), "No tenants.\n");
});

it("a front sends no token to a host whose certificate it does not trust", { timeout: 120_000 }, async (test) => {
  const { folder, hosts, ask } = await startAll(test);
  mkdirSync(join(folder, "other"));
  makeCertificate(join(folder, "other"), "DNS:localhost");
  const wary = `https://localhost:${await freePort()}`;
  await startFront(test, join(folder, "wary"), wary, hosts, "../other/cert.pem");
  assert.equal((await ask(admin, "POST", "/v1/tenants", "{}", wary)).status, 502);
});

it("a preview's WebSocket works through its host's nginx", { timeout: 120_000 }, async (test) => {
  const { folder, ask, call } = await startAll(test);
  const tenant = await (await ask(admin, "POST", "/v1/tenants", "{}")).json();
  const server = `import base64, hashlib, re, socket
door = socket.create_server(("", 8000)); print("ready"); peer = door.accept()[0]
key = re.search(rb"WebSocket-Key: (\\S+)", peer.recv(9999))[1] + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
peer.sendall(b"HTTP/1.1 101 \\r\\nUpgrade: websocket\\r\\nSec-WebSocket-Accept: %s\\r\\n\\r\\n" % base64.b64encode(hashlib.sha1(key).digest()))
peer.recv(99); peer.sendall(b"\\x81\\x04pong"); peer.recv(99)`;
  const { host, port } = new URL((await call(tenant, "job_start", { command: "python3 -", stdin: server, until: "ready" })).ports[0].url);
  const headers = { Host: host, Authorization: `Bearer ${tenant.token}` };
  const socket = new WebSocket(`wss://127.0.0.1:${port}`, { headers, servername: "localhost", ca: readFileSync(join(folder, "cert.pem")) });
  test.after(() => socket.terminate());
  await once(socket, "open");
  socket.send("ping");
  assert.equal(`${await once(socket, "message")}`, "pong,false");
});

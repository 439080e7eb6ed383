// Real nginx, with the front that `bulkhead install` writes, before two hosts.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";

import { clientKinds } from "../../../tests/interop/support/clients.mjs";
import { assertFields } from "../../../tests/interop/support/expect.mjs";
import { Host, program } from "../../../tests/interop/support/host.mjs";
import { freePort, makeCertificate, startNginx, trustingFetch } from "../../../tests/interop/support/nginx.mjs";
import { longestWaitMs as wait_ms, Server } from "../../../tests/interop/support/server.mjs";
import { awaitGate } from "../../../tests/interop/support/workspace.mjs";

const addressOf = (host) => new URL(host.origin).host;

async function startFront(test) {
  const origin = `https://127.0.0.1:${await freePort()}`;
  const behindFront = (name) => (folder) => {
    const key = generateKeyPairSync("ec", { namedCurve: "P-256" }).publicKey.export({ format: "jwk" });
    writeFileSync(join(folder, "keys.json"), JSON.stringify({ keys: [key] }));
    return `[host]\nbehind_proxy = true\npublic_url = "${origin}"\noauth = { issuer = "https://${name}.example", jwks = "keys.json" }`;
  };
  const east = await Host.forTest(test, { ann: "", unrouted: "" }, behindFront("east"));
  const west = await Host.forTest(test, { bob: "", Ann: "" }, behindFront("west"));
  const { folder } = west;
  makeCertificate(folder);
  writeFileSync(
    join(folder, "front.toml"),
    `[front]\npublic_url = "${origin}"\ncertificate = "cert.pem"\ncertificate_key = "key.pem"
     hosts = { east = "${addressOf(east)}", west = "${addressOf(west)}" }
     tenants = { ann = "east", bob = "west", Ann = "west" }`,
  );
  const { files } = JSON.parse(execFileSync(program, ["install", "--config", "front.toml", "--prefix", "staged", "--json"], { cwd: folder }));
  assert.deepEqual(files.map(({ path }) => path), [join(folder, "staged/etc/nginx/conf.d/bulkhead-front.conf")]);
  await startNginx(test, folder, readFileSync(files[0].path, "utf8"));
  return { origin, east, west, fetch: trustingFetch(folder) };
}

for (const kind of clientKinds) {
  it(`${kind.name} reaches each tenant, and one host's death touches only its own`, { timeout: 120_000 }, async (test) => {
    const { origin, east, west, fetch } = await startFront(test);
    const connect = async (host, tenant) => {
      const requestInit = { headers: { Authorization: `Bearer ${host.tokenOf(tenant)}` } };
      const server = await Server.start(kind, kind.newHttpTransport(new URL(`${origin}/t/${tenant}/mcp`), { fetch, requestInit }));
      test.after(() => server.close());
      assertFields(await server.call("shell_run", { command: "pwd" }), { stdout: `${join(host.folder, tenant)}\n` });
      return server;
    };
    const [ann, bob] = [await connect(east, "ann"), await connect(west, "bob"), await connect(west, "Ann")];
    const { job_id } = await ann.call("job_start", { command: `${awaitGate}; echo survived` });

    // This call is open while the other host dies, and ends only once its progress has come through.
    let crashed;
    const onprogress = async () => {
      await (crashed ??= east.crash());
      writeFileSync(join(west.folder, "bob/gate"), "");
    };
    assertFields(await bob.call("shell_run", { command: awaitGate }, { onprogress }), { exit_code: 0 });
    assert.equal((await fetch(`${origin}/t/ann/mcp`, { method: "POST" })).status, 502);
    for (let count = 0; count < 50; count++) await bob.call("job_list");
    assertFields(await bob.call("fs_write", { path: "large", text: "x".repeat(5e6) }), { size: 5e6 });
    assert.deepEqual(bob.protocolErrors, []);

    const revived = await (await crashed)();
    try {
      const again = await connect(revived, "ann");
      assertFields(await again.call("job_status", { job_id }), { state: "running" });
      writeFileSync(join(east.folder, "ann/gate"), "");
      assertFields(await again.call("job_status", { job_id, wait_ms }), { state: "completed" });
      assert.equal(await again.wholeOutput(job_id), "survived\n");
    } finally {
      await revived.stop();
    }
  });
}

it("a tenant's OAuth metadata comes from its own host", { timeout: 120_000 }, async (test) => {
  const { origin, fetch } = await startFront(test);
  for (const [tenant, host] of [["ann", "east"], ["ann", "east"], ["Ann", "west"]]) {
    const metadata = await (await fetch(`${origin}/.well-known/oauth-protected-resource/t/${tenant}/mcp`)).json();
    assertFields(metadata, { resource: `${origin}/t/${tenant}/mcp`, authorization_servers: [`https://${host}.example`] });
  }
});

it("the front shows neither who its tenants are nor a host's own pages", { timeout: 120_000 }, async (test) => {
  const { origin, east, fetch } = await startFront(test);
  const answerTo = async (tenant, headers) => {
    const response = await fetch(`${origin}/t/${tenant}/mcp`, { method: "POST", headers });
    return [response.status, response.headers.get("WWW-Authenticate").replace(`/t/${tenant}/`, ""), await response.text()];
  };
  for (const headers of [{}, { Authorization: `Bearer ${east.tokenOf("unrouted")}` }]) {
    const refusal = await answerTo("ann", headers);
    assert.equal(refusal[0], 401);
    for (const tenant of ["nobody", "unrouted", "unrouted"]) assert.deepEqual(await answerTo(tenant, headers), refusal);
  }
  const headers = { Authorization: `Bearer ${east.tokenOf("--admin")}` };
  for (const path of ["metrics", "console", "t/ann", "t/nobody", ".well-known/oauth-protected-resource/t/ann"]) assert.equal((await fetch(`${origin}/${path}`, { headers })).status, 404);
  assert.equal((await fetch(`${origin}/healthz`)).status, 200);
});

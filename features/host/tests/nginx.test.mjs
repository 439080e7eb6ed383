// Real nginx, with the file that `bulkhead install` writes, ends TLS before a host.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";

import { clientKinds } from "../../../tests/interop/support/clients.mjs";
import { Host } from "../../../tests/interop/support/host.mjs";
import { freePort, makeCertificate, startNginx, trustingFetch } from "../../../tests/interop/support/nginx.mjs";
import { Server } from "../../../tests/interop/support/server.mjs";
import { awaitGate } from "../../../tests/interop/support/workspace.mjs";

for (const kind of clientKinds) {
  it(`${kind.name} works through nginx`, { timeout: 120_000 }, async (test) => {
    const origin = `https://127.0.0.1:${await freePort()}`;
    const host = await Host.forTest(test, { ann: "" }, (folder) => {
      makeCertificate(folder);
      return `[host]\nbehind_proxy = true\npublic_url = "${origin}"\nnginx = { certificate = "cert.pem", certificate_key = "key.pem" }`;
    });
    const { folder } = host;
    const settings = join(folder, "config.toml");
    writeFileSync(settings, readFileSync(settings, "utf8").replace("[host]", `[host]\nlisten = "${new URL(host.origin).host}"`));
    const { files } = JSON.parse(host.run("install", "--prefix", join(folder, "staged"), "--json"));
    await startNginx(test, folder, readFileSync(files.find(({ path }) => path.endsWith(".conf")).path, "utf8"));

    const url = new URL(`${origin}/t/ann/mcp`);
    const options = { fetch: trustingFetch(folder), requestInit: { headers: { Authorization: `Bearer ${host.tokenOf("ann")}` } } };
    const server = await Server.start(kind, kind.newHttpTransport(url, options));
    test.after(() => server.close());

    // The command ends only once its progress has come through.
    const onprogress = () => writeFileSync(join(folder, "ann/gate"), "");
    assert.equal((await server.call("shell_run", { command: awaitGate }, { onprogress })).exit_code, 0);
    assert.equal((await server.call("fs_write", { path: "large", text: "x".repeat(5e6) })).size, 5e6);
    assert.equal((await options.fetch(url, { method: "POST" })).status, 401);
    assert.equal((await options.fetch(url, { method: "POST", headers: { Origin: "https://other.example" } })).status, 403);
    assert.deepEqual(server.protocolErrors, []);
  });
}

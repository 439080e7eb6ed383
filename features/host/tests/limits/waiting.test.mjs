// How many previews, transfers and sign-ins may be open at once.
import assert from "node:assert/strict";
import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

import { Host } from "../../../../tests/interop/support/host.mjs";
import { assertAccepted, assertRefused, begin, send } from "../../../../tests/limits/support/http.mjs";
import { assertModestMemory, capped, Rig } from "../../../../tests/limits/support/rig.mjs";
import { MiB, times, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { hosted, rpc } from "./hosted.mjs";

/** Begins each answer at once, and ends them all when the file "go" is there. */
const holder = `import os, select, socket
listener, held = socket.create_server(("127.0.0.1", 8000)), []
print("Serving", flush=True)
while not os.path.exists("go"):
    if select.select([listener], [], [], 0.02)[0]:
        peer = listener.accept()[0]
        if peer.recv(65536):
            peer.sendall(b"HTTP/1.1 200 OK\\r\\nContent-Length: 2\\r\\n\\r\\no")
            held.append(peer)
for peer in held:
    peer.sendall(b"k")
select.select([], [], [])
`;

tryLimits(hosted, [
  {
    limit: "a tenant has 256 requests to previews open",
    async past({ rig, host, token, post }) {
      rig.write({ "holder.py": holder });
      await host.call("ann", "job_start", { command: "python3 holder.py", until: "Serving", wait_ms: 30_000 });
      const link = new URL(assertAccepted(await send(`${host.origin}/t/ann/previews/8000`, { token })).link);
      const { headers } = await send(host.origin + link.pathname + link.search, { method: "GET", headers: { Host: link.host } });
      const visit = { method: "GET", headers: { Host: link.host, Cookie: headers["set-cookie"][0].split(";")[0] } };
      const open = [];
      while (open.length < 256) {
        open.push(begin(host.origin, visit));
        await once(open.at(-1).outgoing.end(), "response");
      }
      assertRefused(await send(host.origin, visit), 429, /too many/);
      assertAccepted(await post(rpc("ping")));
      rig.write({ go: "" });
      for (const { answer } of open) assert.equal((await answer).text, "ok");
    },
  },
]);

/** Each transfer has a thread, and 256 stacks of the usual size would by themselves fill the cap on memory. */
async function withSmallStacks(test) {
  const rig = new Rig(test, 'host.read_timeout_ms = 60000\n[tenants.ann]\nroots = ["root"]');
  const asUser = process.getuid() === 0 ? ["unshare", "--map-user=1000", "--map-group=1000"] : [];
  const host = await Host.start(rig.folder, { env: rig.env, launcher: [...capped, `--stack=${4 * MiB}`, ...asUser] });
  rig.endings.push(() => host.stop());
  return { rig, host, token: host.tokenOf("ann"), checks: [() => assertModestMemory(host.pid)] };
}

tryLimits(withSmallStacks, [
  {
    limit: "a host has 256 transfers open",
    async past({ rig, host, token }) {
      const open = [];
      for (const name of times(16, (index) => `t${index}`)) {
        assertAccepted(await send(`${host.origin}/v1/tenants`, { token: host.tokenOf("--admin"), body: JSON.stringify({ name }) }));
        const upload = { method: "PUT", token: host.tokenOf(name), headers: { "Content-Length": 2, Expect: "100-continue" } };
        const begun = times(16, (index) => begin(`${host.origin}/t/${name}/files/${index}.txt`, upload));
        await Promise.all(begun.map(({ outgoing }) => once(outgoing, "continue")));
        open.push(...begun);
      }
      assertRefused(await send(`${host.origin}/t/ann/files/more.txt`, { method: "PUT", token, body: "more" }), 429, /host has too many transfers/);
      assert.throws(() => rig.read("more.txt"), { code: "ENOENT" });
      (await Promise.all(open.map(({ outgoing, answer }) => outgoing.end("ok") && answer))).forEach(assertAccepted);
    },
  },
]);

const issuer = "https://idp.example";
const keys = generateKeyPairSync("ec", { namedCurve: "P-256" });
const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

/** Gives rows a host whose provider keeps back its keys until `publish` is called. */
async function withSlowProvider(test) {
  let publish;
  const published = new Promise((resolve) => (publish = resolve));
  const keySet = JSON.stringify({ keys: [keys.publicKey.export({ format: "jwk" })] });
  const server = createServer((_, response) => published.then(() => response.end(keySet))).listen(0, "127.0.0.1");
  test.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  const given = await hosted(test, `host.oauth = { issuer = "${issuer}", jwks = "http://127.0.0.1:${server.address().port}/keys" }`);
  const url = given.host.urlOf("ann");
  const claims = `${encode({ alg: "ES256" })}.${encode({ iss: issuer, aud: url, sub: "ann", scope: "mcp", exp: Date.now() / 1000 + 3600 })}`;
  const token = `${claims}.${sign("sha256", Buffer.from(claims), { key: keys.privateKey, dsaEncoding: "ieee-p1363" }).toString("base64url")}`;
  return { ...given, publish, ping: () => send(url, { token, body: JSON.stringify(rpc("ping")) }) };
}

tryLimits(withSlowProvider, [
  {
    limit: "64 requests wait for a provider's keys",
    async past({ publish, ping }) {
      const answers = times(65, ping);
      assertRefused(await Promise.race(answers), 503, /keys cannot be had/);
      publish();
      assert.equal((await Promise.all(answers)).filter(({ status }) => status === 200).length, 64);
    },
  },
]);

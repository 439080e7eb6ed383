// How long a host honours tokens, links and a provider's keys.
import assert from "node:assert/strict";
import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

import { until } from "../../../../tests/interop/support/conditions.mjs";
import { ClockedRig } from "../../../../tests/limits/support/clock.mjs";
import { assertAccepted, assertRefused, send } from "../../../../tests/limits/support/http.mjs";
import { day, hour, minute, second, tryTogether } from "../../../../tests/limits/support/time.mjs";
import { hosted, rpc } from "./hosted.mjs";

const ping = (url, token) => send(url, { token, body: JSON.stringify(rpc("ping")) });

/** Asks the host itself, so that no name is looked up. */
function visit({ origin }, link, headers) {
  const { host, pathname, search } = new URL(link);
  return send(origin + pathname + search, { method: "GET", headers: { Host: host, ...headers } });
}

tryTogether((test) => hosted(test, "", ClockedRig), [
  {
    limit: "a token lasts 90 days",
    run({ host, rig, checks }) {
      checks.pop(); // Its token expires too.
      return rig.outlive(90 * day, {
        make: () => rig.run("token", "create", "ann"),
        within: async (token) => assertAccepted(await ping(host.urlOf("ann"), token)),
        past: async (token) => assertRefused(await ping(host.urlOf("ann"), token), 401, /token/),
      });
    },
  },
  {
    limit: "a preview's link and its cookie last 8 hours",
    run: ({ host, rig, token }) => rig.outlive(8 * hour, {
      async make() {
        await host.call("ann", "job_start", { command: "python3 -m http.server 8000 --bind 127.0.0.1", until: "Serving", wait_ms: 30_000 });
        const { link, url } = assertAccepted(await send(`${host.origin}/t/ann/previews/8000`, { token }));
        const [Cookie] = (await visit(host, link)).headers["set-cookie"][0].split(";");
        return async () => [(await visit(host, link)).status, (await visit(host, url, { Cookie })).status];
      },
      within: async (statuses) => assert.deepEqual(await statuses(), [303, 200]),
      past: async (statuses) => assert.deepEqual(await statuses(), [401, 401]),
    }),
  },
]);

const issuer = "https://idp.example";
const keys = generateKeyPairSync("ec", { namedCurve: "P-256" });
const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

async function withProvider(test) {
  const provider = { fetches: 0 };
  const server = createServer((_, response) => {
    provider.fetches++;
    response.end(JSON.stringify({ keys: [keys.publicKey.export({ format: "jwk" })] }));
  }).listen(0, "127.0.0.1");
  test.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  const given = await hosted(test, `host.oauth = { issuer = "${issuer}", jwks = "http://127.0.0.1:${server.address().port}/keys" }`, ClockedRig);
  const url = given.host.urlOf("ann");

  async function statusWith(claims) {
    const text = `${encode({ alg: "ES256" })}.${encode({ iss: issuer, aud: url, sub: "ann", scope: "mcp", exp: (Date.now() + day) / second, ...claims })}`;
    const signature = sign("sha256", Buffer.from(text), { key: keys.privateKey, dsaEncoding: "ieee-p1363" });
    return (await ping(url, `${text}.${signature.toString("base64url")}`)).status;
  }
  return { ...given, provider, statusWith };
}

tryTogether(withProvider, [
  {
    limit: "clocks may differ by 30 s",
    async run({ statusWith }) {
      const inSeconds = (count) => Date.now() / second + count;
      // Delay on the way cannot turn the first two answers, so only they are tight.
      assert.equal(await statusWith({ nbf: inSeconds(29) }), 200);
      assert.equal(await statusWith({ exp: inSeconds(-31) }), 401);
      assert.equal(await statusWith({ exp: inSeconds(-15) }), 200);
      assert.equal(await statusWith({ nbf: inSeconds(45) }), 401);
    },
  },
  {
    limit: "a provider's keys are fetched again after 10 minutes",
    run: ({ rig, provider, statusWith }) => rig.outlive(10 * minute, {
      make: async () => assert.equal(await statusWith(), 200),
      async within() {
        // No request waits for the fetch that it starts, so one alone would miss it.
        for (let count = 0; count < 20; count++) assert.equal(await statusWith(), 200);
        assert.equal(provider.fetches, 1);
      },
      async past() {
        assert.equal(await statusWith(), 200);
        await until("they have been fetched again", () => provider.fetches === 2);
      },
    }),
  },
]);

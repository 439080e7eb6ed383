// The host as an OAuth resource server, with tokens signed by Node's own crypto.
import assert from "node:assert/strict";
import { constants, createHmac, generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { it } from "node:test";

import { discoverOAuthProtectedResourceMetadata, extractWWWAuthenticateParams } from "@modelcontextprotocol/sdk/client/auth.js";

import { until } from "../../../tests/interop/support/conditions.mjs";
import { Host, tenantTables } from "../../../tests/interop/support/host.mjs";
import { makeCertificate } from "../../../tests/interop/support/nginx.mjs";

const issuer = "https://idp.example";
const ping = { method: "ping" };
const rsa = { kid: "rsa", ...generateKeyPairSync("rsa", { modulusLength: 2048 }) };
const weak = { kid: "weak", ...generateKeyPairSync("rsa", { modulusLength: 1024 }) };
const curve = { kid: "curve", ...generateKeyPairSync("ec", { namedCurve: "P-256" }) };
const later = { kid: "later", ...generateKeyPairSync("ec", { namedCurve: "P-256" }) };

const jwks = (...keys) => JSON.stringify({ keys: keys.map(({ kid, publicKey }) => ({ kid, ...publicKey.export({ format: "jwk" }) })) });
const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
const seconds = () => Math.floor(Date.now() / 1000);

function mint(host, claims = {}, { key = rsa, alg = "RS256", ...header } = {}) {
  const all = { iss: issuer, aud: host.urlOf("ann"), sub: "ann", scope: "openid mcp", exp: seconds() + 600, ...claims };
  const text = `${encode({ alg, typ: "at+jwt", kid: key.kid, ...header })}.${encode(all)}`;
  if (alg === "none") return `${text}.`;
  if (alg === "HS256") {
    return `${text}.${createHmac("sha256", key.publicKey.export({ type: "spki", format: "pem" })).update(text).digest("base64url")}`;
  }
  const padding = alg.startsWith("PS") ? { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: 32 } : {};
  const signature = sign(`sha${alg.slice(2)}`, Buffer.from(text), { key: key.privateKey, dsaEncoding: "ieee-p1363", ...padding });
  return `${text}.${signature.toString("base64url")}`;
}

const statusOf = async (host, token, tenant = "ann") => (await host.post(tenant, ping, token)).status;

function withKeyFile(test, more = "", tenants = { ann: "", bob: "" }) {
  return Host.forTest(test, tenants, (folder) => {
    writeFileSync(join(folder, "keys.json"), `\uFEFF${jwks(rsa, weak, curve)}\r\n`);
    return `[host.oauth]\nissuer = "${issuer}"\njwks = "keys.json"\n${more}`;
  });
}

it("a token is taken only if all of it is right", async (test) => {
  const host = await withKeyFile(test, 'algorithms = ["RS256", "PS256", "ES256"]');
  const good = [
    mint(host),
    mint(host, { aud: ["other", host.urlOf("ann")], nbf: seconds() }, { key: curve, alg: "ES256" }),
    mint(host, { scope: undefined, scp: ["mcp"] }, { alg: "PS256", kid: undefined }),
    host.tokenOf("ann"),
  ];
  for (const token of good) assert.equal(await statusOf(host, token), 200);

  const [header, , signature] = mint(host, { sub: "bob" }).split(".");
  const bad = {
    "another issuer": mint(host, { iss: "https://idp.example/" }),
    "another audience": mint(host, { aud: host.urlOf("bob") }),
    "no audience": mint(host, { aud: undefined }),
    "another subject": mint(host, { sub: "bob" }),
    expired: mint(host, { exp: seconds() - 60 }),
    "no expiry": mint(host, { exp: undefined }),
    "an expiry in words": mint(host, { exp: "9999999999" }),
    "not yet valid": mint(host, { nbf: seconds() + 600 }),
    "an algorithm that is not listed": mint(host, {}, { alg: "RS512" }),
    "no algorithm": mint(host, {}, { alg: "none" }),
    "the public key as a shared secret": mint(host, {}, { alg: "HS256" }),
    "an RSA key for a curve's algorithm": mint(host, {}, { alg: "ES256" }),
    "a short key": mint(host, {}, { key: weak }),
    "an unknown key": mint(host, {}, { key: later, alg: "ES256", kid: "curve" }),
    "an extension that must be understood": mint(host, {}, { crit: ["b64"] }),
    "changed claims": `${header}.${mint(host).split(".")[1]}.${signature}`,
    "no signature": mint(host, {}, { key: curve, alg: "ES256" }).replace(/[^.]*$/, ""),
    nonsense: "a.b.c",
    "deep nonsense": `${Buffer.from("[".repeat(9000)).toString("base64url")}..`,
  };
  for (const [fault, token] of Object.entries(bad)) assert.equal(await statusOf(host, token), 401, fault);
  assert.equal(await statusOf(host, mint(host, { aud: host.urlOf("ghost"), sub: "ghost" }), "ghost"), 401);

  const unscoped = await host.post("ann", ping, mint(host, { scope: "mcp:other" }));
  assert.equal(unscoped.status, 403);
  assert.match(unscoped.headers.get("WWW-Authenticate"), /error="insufficient_scope".*scope="mcp"/);
});

it("a scope is advertised in full, and granted by its short name, as Entra ID does", async (test) => {
  const scope = "api://1234/mcp.use";
  const host = await withKeyFile(test, `audience = "1234"\nscope = "${scope}"`);
  const statusWith = (claims) => statusOf(host, mint(host, { aud: "1234", scope: undefined, ...claims }));
  assert.equal(await statusWith({ scp: "other mcp.use" }), 200);
  assert.equal(await statusWith({ scope }), 200);
  for (const claims of [{ scp: "mcp" }, { scp: "" }, { scp: "api://5678/mcp.use" }, { scope: "mcp.use" }]) assert.equal(await statusWith(claims), 403);
  assert.equal(await statusWith({ scp: "mcp.use", aud: "5678" }), 401);
  assert.equal(extractWWWAuthenticateParams(await host.post("ann", ping, "a.b.c")).scope, scope);
  assert.deepEqual((await discoverOAuthProtectedResourceMetadata(host.urlOf("ann"))).scopes_supported, [scope]);
});

it("a fixed audience and a claim of groups choose the tenant", async (test) => {
  const host = await withKeyFile(test, 'audience = "api://mcp"\ntenant_claim = "groups"', { ann: 'oauth_subjects = ["dev"]', bob: "" });
  const token = mint(host, { aud: "api://mcp", groups: ["all", "dev"] });
  assert.deepEqual([await statusOf(host, token), await statusOf(host, token, "bob")], [200, 401]);
});

it("the official client finds the metadata, which does not tell who is a tenant", async (test) => {
  const host = await withKeyFile(test);
  for (const tenant of ["ann", "ghost"]) {
    const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(await host.post(tenant, ping, ""));
    const metadata = await discoverOAuthProtectedResourceMetadata(host.urlOf(tenant), { resourceMetadataUrl });
    assert.equal(scope, "mcp");
    assert.equal(metadata.resource, host.urlOf(tenant));
    assert.deepEqual(metadata.authorization_servers, [issuer]);
  }
  assert.equal((await (await fetch(`${host.origin}/.well-known/oauth-protected-resource`)).json()).resource, host.origin);
});

it("keys come from a URL, follow a rotation, and outlast an outage", { timeout: 120_000 }, async (test) => {
  let served;
  let fetches = 0;
  const provider = createServer((request, response) => {
    fetches++;
    response.writeHead(served ? 200 : 500).end(served);
  }).listen(0, "127.0.0.1");
  test.after(() => provider.close().closeAllConnections());
  await once(provider, "listening");
  const settings = `[host.oauth]\nissuer = "${issuer}"\njwks = "http://127.0.0.1:${provider.address().port}/keys"`;
  const host = await Host.forTest(test, { ann: "" }, () => settings);
  const [old, rotated] = [mint(host), mint(host, {}, { key: later, alg: "ES256" })];
  const becomes = (token, status) => until(`a token gets ${status}`, async () => (await statusOf(host, token)) === status);

  assert.equal(await statusOf(host, old), 503);
  served = jwks(rsa);
  await becomes(old, 200);
  served = jwks(later);
  await becomes(rotated, 200);
  assert.equal(fetches, 3, "tokens that fit no key cause few fetches");
  assert.equal(await statusOf(host, old), 401);

  served = undefined;
  const before = fetches;
  await until("it has tried again", async () => (await statusOf(host, old)) === 401 && fetches > before);
  assert.equal(await statusOf(host, rotated), 200);
});

it("keys that are padded still work, and unfit ones beside them are skipped", async (test) => {
  const padded = (text) => text.padEnd(Math.ceil(text.length / 4) * 4, "=");
  const [r, c] = JSON.parse(jwks(rsa, curve)).keys;
  const unfit = [null, { kty: "RSA" }, { ...r, e: 3 }, { kty: "EC", crv: "P-256" }, { ...c, y: c.x }, { ...c, x: "AA" }, { kty: "oct", k: r.n }];
  const host = await Host.forTest(test, { ann: "" }, (folder) => {
    writeFileSync(join(folder, "keys.json"), JSON.stringify({ keys: [...unfit, { ...r, n: padded(r.n) }, { ...c, x: padded(c.x), y: padded(c.y) }] }));
    return `[host.oauth]\nissuer = "${issuer}"\njwks = "keys.json"`;
  });
  assert.equal(await statusOf(host, mint(host)), 200);
  assert.equal(await statusOf(host, mint(host, {}, { key: curve, alg: "ES256" })), 200);
});

it("keys come over TLS only from a server whose certificate is trusted and names it", async (test) => {
  const folder = mkdtempSync(join(tmpdir(), "bulkhead-interop-"));
  test.after(() => rmSync(folder, { recursive: true, maxRetries: 5 }));
  makeCertificate(folder);
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => readFileSync(join(folder, name)));
  const provider = createSecureServer({ cert, key }, (request, response) => response.end(jwks(rsa))).listen(0, "127.0.0.1");
  test.after(() => provider.close().closeAllConnections());
  await once(provider, "listening");

  const statusWith = async (name, trust) => {
    const url = `https://${name}:${provider.address().port}/keys`;
    writeFileSync(join(folder, "config.toml"), `[host.oauth]\nissuer = "${issuer}"\njwks = "${url}"\n${tenantTables(folder, { ann: "" })}`);
    const host = await Host.start(folder, { env: { PATH: "/usr/bin:/bin", HOME: folder, ...trust } });
    return statusOf(host, mint(host)).finally(() => host.stop());
  };
  const trusting = { SSL_CERT_FILE: join(folder, "cert.pem") };
  assert.equal(await statusWith("127.0.0.1", trusting), 200);
  assert.equal(await statusWith("127.0.0.1", {}), 503);
  assert.equal(await statusWith("localhost", trusting), 503);
});

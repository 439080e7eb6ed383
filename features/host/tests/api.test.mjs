// The host's API beside its description, and the examples on the official SDKs.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { it } from "node:test";
import { fileURLToPath } from "node:url";

import { Validator } from "@seriousme/openapi-schema-validator";
import Ajv from "ajv/dist/2020.js";

import { Host } from "../../../tests/interop/support/host.mjs";

const methods = ["get", "put", "post", "patch", "delete"];

/** So that a field which the description lacks fails too. */
const closed = (schema) => JSON.parse(JSON.stringify(schema), (_, each) => (each?.properties ? { additionalProperties: false, ...each } : each));

it("the description is valid OpenAPI, and has just the routes, statuses and fields that there are", async (test) => {
  const host = await Host.forTest(test, { listed: "limits.max_disk_bytes = 1_048_576" });
  const validator = new Validator();
  assert.deepEqual(await validator.validate(await (await fetch(`${host.origin}/v1/openapi.json`)).json()), { valid: true });
  const { paths } = validator.resolveRefs();
  const ajv = new Ajv({ validateFormats: false, allowUnionTypes: true });
  const seen = new Set();

  async function ask(method, route, { name = "listed", path = "file", port = 80, body, token, more } = {}) {
    const operation = paths[route][method];
    const asTenant = route.startsWith("/t/");
    const url = host.origin + route.replace("{name}", name).replace("{path}", path).replace("{port}", port);
    const headers = { Authorization: `Bearer ${token ?? host.tokenOf(asTenant ? name : "--admin")}`, ...more };
    const response = await fetch(url, { method: method.toUpperCase(), headers, body: typeof body === "object" ? JSON.stringify(body) : body });
    const what = `${method} ${route} ${response.status}`;
    assert.ok(operation ? response.status in operation.responses : response.status === 405, what);
    const schema = operation?.responses[response.status].content?.["application/json"]?.schema;
    if (schema) assert.ok(ajv.validate(closed(schema), await response.json()), `${what}: ${ajv.errorsText()}`);
    if (response.ok && typeof body === "object") assert.ok(ajv.validate(operation.requestBody.content["application/json"].schema, body));
    seen.add(what);
  }

  const [tenants, tenant, files, previews] = ["/v1/tenants", "/v1/tenants/{name}", "/t/{name}/files/{path}", "/t/{name}/previews/{port}"];
  for (const route of Object.keys(paths)) {
    for (const method of methods) {
      await ask(method, route);
      if (paths[route][method]) await ask(method, route, { token: "wrong" });
    }
  }
  const made = { name: "made", template: "default", ttl_s: 60, limits: { max_processes: 9 } };
  for (const body of [made, made, { name: "listed" }, { name: "?" }]) await ask("post", tenants, { body });
  await ask("get", tenants);
  for (const body of [{ ttl_s: null }, { ttl_s: 0 }]) await ask("patch", tenant, { name: "made", body });
  for (const method of ["delete", "delete", "get", "patch"]) await ask(method, tenant, { name: "made" });
  for (const path of ["file", "file?format=zip", "/etc/shadow"]) for (const method of ["put", "get"]) await ask(method, files, { path });
  for (const body of ["x".repeat(2 ** 21), "some bytes"]) await ask("put", files, { body });
  await ask("get", files, { more: { Range: "bytes=2-" } });
  await ask("post", previews, { port: 0 });

  const described = Object.entries(paths).flatMap(([route, item]) => methods.flatMap((method) => Object.keys(item[method]?.responses ?? {}).map((status) => `${method} ${route} ${status}`)));
  const needOtherHosts = [`delete ${tenant} 202`, `post ${previews} 409`];
  assert.deepEqual(described.filter((what) => !seen.has(what) && !what.endsWith("default")), needOtherHosts);
});

for (const [runner, example] of [[process.env.SDK_PYTHON, "workspace.py"], [process.env.NEW_NODE, "workspace.mts"]]) {
  it(`the example ${example} does its work and leaves no tenant`, async (test) => {
    const host = await Host.forTest(test, {}, () => "[host]");
    const env = { PATH: process.env.PATH, BULKHEAD_URL: host.origin, BULKHEAD_ADMIN_TOKEN: host.tokenOf("--admin") };
    const path = fileURLToPath(new URL(`../../../examples/${example}`, import.meta.url));

    assert.equal(execFileSync(runner, [path], { env, encoding: "utf8" }), "1\n2\n3\n");

    assert.equal(host.run("tenant", "list", "--url", host.origin), "No tenants.\n");
  });
}

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const inTests = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/**
 * Fails if a scenario fails that is not expected to, or passes that is, or if none ran.
 * @param {import("./host.mjs").Host} host
 * @param {string} tenant
 * @param {string} revision
 */
export async function runConformance(host, tenant, revision) {
  const suite = inTests("node_modules/@modelcontextprotocol/conformance/dist/index.js");
  const expected = inTests(`interop/conformance/${revision}.yml`);
  const words = [suite, "server", "--url", host.urlOf(tenant), "--requirements", revision, "--expected-failures", expected];
  const { stdout } = await promisify(execFile)(process.env.NEW_NODE ?? process.execPath, words, { cwd: host.folder, maxBuffer: 2 ** 26 }).catch((error) => {
    throw new Error(`${error.stdout.slice(-8000)}\n${error.stderr.slice(-2000)}`, { cause: error.code });
  });
  assert.match(stdout.slice(-8000), /Total: [1-9]\d* passed/);
}

// What an outside server may list and return, and what it may be sent.
import assert from "node:assert/strict";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { admit, executionOn, fixtures } from "../../../../tests/interop/support/catalog.mjs";
import { Rig } from "../../../../tests/limits/support/rig.mjs";
import { jsonOfSize, KiB, MiB, nested, times, tryLimits } from "../../../../tests/limits/support/rows.mjs";

const allTools = 'tools."*" = "enabled"';

/** Rows start the server themselves, once the catalog is as they need it. */
function catalog(test, settings = "gateway.tool_search_above = 0") {
  const rig = new Rig(test, `${executionOn}\n${settings}`);
  const folder = join(rig.folder, "package");
  cpSync(fixtures, folder, { recursive: true });
  const source = [folder, "--name", "up", "--run", "--", "upstream.mjs"];
  return { rig, folder, source, checks: rig.checks };
}

function enable({ rig, source }, policy = allTools) {
  admit(rig.run.bind(rig), rig.folder, source, policy);
  return rig.serve();
}

/** Has the package list that many plain tools in place of its own. */
function offer({ folder }, count) {
  const tool = '({ name: `t${index}`, description: `Does word${index}`, inputSchema: { type: "object" }, run: () => text(index) })';
  const lists = `{ tools: Array.from({ length: ${count} }, (_, index) => ${tool}), prompts: [], resources: [], resourceTemplates: [] }`;
  writeFileSync(join(folder, "upstream.mjs"), `#!/usr/bin/env node\nimport { serve, text } from "./mcp-server.mjs";\nconst all = ${lists};\nserve(() => all);\n`);
}

async function outsideTools(given, count) {
  offer(given, count);
  const { tools } = (await enable(given).request("tools/list")).result;
  return tools.map(({ name }) => name).filter((name) => /^(up__|mcp_)/.test(name));
}

/** Records the package's manifest as `edit` rewrites it. */
function discover({ rig, source }, edit) {
  const file = join(rig.folder, "manifest.json");
  writeFileSync(file, edit(rig.run("mcp", "manifest", ...source)));
  return rig.attempt("mcp", "discover", file);
}

const withSchema = (inputSchema) => (manifest) => JSON.stringify({ ...JSON.parse(manifest), tools: [{ name: "one", description: "One", inputSchema }] });
const deepSchema = (levels) => ({ type: "object", ...(levels > 1 && { properties: { inner: deepSchema(levels - 1) } }) });
const wideSchema = (count) => ({ type: "object", properties: Object.fromEntries(times(count, (index) => [`p${index}`, { type: "string" }])) });

function validation(given, schema) {
  const { said } = discover(given, withSchema(schema));
  return said + given.rig.attempt("mcp", "validate", "up").said;
}

const echo = (mcp, bytes) => mcp.attempt("up__echo", JSON.parse(jsonOfSize(bytes, (say) => ({ say }))));

tryLimits(catalog, [
  {
    limit: "a call's input has 64 KiB",
    within: async (given) => assert.equal((await echo(enable(given), 64 * KiB)).content[0].text.length, 64 * KiB - '{"say":""}'.length),
    past: async (given) => assert.match((await echo(enable(given), 64 * KiB + 1)).error.message, /65536/),
  },
  {
    limit: "a call's output has 256 KiB",
    within: async (given) => assert.equal((await enable(given).call("up__large", { bytes: 255 * KiB })).content[0].text.length, 255 * KiB),
    async past(given) {
      const mcp = enable(given);
      for (const [bytes, words] of [[256 * KiB + 1, /262144/], [40 * MiB, /too large/]]) {
        const answer = JSON.stringify((await mcp.attempt("up__large", { bytes })).content);
        assert.ok(answer.length <= 257 * KiB, `the answer has ${answer.length} bytes`);
        assert.match(answer.replaceAll(/x{9,}/g, ""), words);
      }
      assert.equal((await mcp.call("up__echo", { say: "still here" })).content[0].text, "still here");
    },
  },
  {
    limit: "a call has its policy's timeout_ms",
    async past(given) {
      const { error } = await enable(given, `${allTools}\nlimits.timeout_ms = 2000`).attempt("up__wait");
      assert.match(error.message, /2000|2\.0 s/);
    },
  },
  {
    limit: "40 outside tools are listed, and more are searched for",
    settings: "",
    within: async (given) => assert.equal((await outsideTools(given, 40)).length, 40),
    past: async (given) => assert.deepEqual((await outsideTools(given, 41)).sort(), ["mcp_call", "mcp_search"]),
  },
  {
    limit: "one of 2,000 tools is found and called",
    settings: "",
    async within(given) {
      offer(given, 2000);
      const mcp = enable(given);
      assert.match((await mcp.call("mcp_search", { query: "word1999" })).content[0].text, /up__t1999/);
      assert.equal((await mcp.call("mcp_call", { name: "up__t1999" })).content[0].text, "1999");
    },
  },
  {
    limit: "a manifest has 8 MiB",
    within: (given) => assert.equal(discover(given, (manifest) => manifest.padEnd(8 * MiB)).status, 0),
    past(given) {
      assert.match(discover(given, (manifest) => manifest.padEnd(8 * MiB + 1)).said, /8 MiB|8388608/);
      assert.match(discover(given, () => `{"tools":${nested(2_000_000)}}`).said, /deep|levels|nest/);
    },
  },
  {
    limit: "a schema may not be too deep",
    within: (given) => assert.match(validation(given, deepSchema(12)), /validated/),
    past: (given) => assert.match(validation(given, deepSchema(13)), /malicious_schema/),
  },
  {
    limit: "a schema may not be too large",
    within: (given) => assert.match(validation(given, wideSchema(998)), /validated/),
    past: (given) => assert.match(validation(given, wideSchema(999)), /malicious_schema/),
  },
]);

// How many faults of a manifest are named.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { times, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { outside } from "./outside.mjs";

/** Each of that many tools is listed twice. */
function assertFindings({ rig, pack }, count, expected) {
  const source = pack('import { serve } from "./mcp-server.mjs";\nserve(() => ({ tools: [], prompts: [], resources: [], resourceTemplates: [] }));');
  const tools = times(count, (index) => ({ name: `t${index}`, description: "A tool", inputSchema: { type: "object" } }));
  const file = join(rig.folder, "manifest.json");
  writeFileSync(file, JSON.stringify({ ...JSON.parse(rig.run("mcp", "manifest", ...source)), tools: [...tools, ...tools] }));
  const { said } = rig.attempt("mcp", "discover", file);
  assert.match(said, /quarantined/);
  assert.equal(said.match(/listed twice/g).length, expected);
  assert.notEqual(rig.attempt("mcp", "validate", "up").status, 0);
}

tryLimits(outside, [
  {
    limit: "a manifest's lists have 100 findings",
    within: (given) => assertFindings(given, 100, 100),
    past: (given) => assertFindings(given, 101, 100),
  },
]);

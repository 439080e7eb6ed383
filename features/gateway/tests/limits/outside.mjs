import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { admit, executionOn, fixtures } from "../../../../tests/interop/support/catalog.mjs";
import { Rig } from "../../../../tests/limits/support/rig.mjs";

/** Gives rows a gateway, for an outside server "up" that they write themselves. */
export function outside(test, settings = "") {
  const rig = new Rig(test, `${executionOn}\n${settings}`);
  const folder = join(rig.folder, "package");
  cpSync(fixtures, folder, { recursive: true });

  /** Returns what follows `mcp manifest`. */
  function pack(script, ...flags) {
    writeFileSync(join(folder, "upstream.mjs"), `#!/usr/bin/env node\n${script}\n`);
    return [folder, "--name", "up", "--run", "--", "upstream.mjs", ...flags];
  }

  function enable(source) {
    admit(rig.run.bind(rig), rig.folder, source, 'tools."*" = "enabled"\nlimits.timeout_ms = 30000');
    return rig.serve();
  }

  /** @param {Record<string, Function>} runs A method for each tool. Only their source reaches the server. */
  function offer(runs, ...flags) {
    const tools = Object.entries(runs).map(([name, run]) => `{ name: "${name}", description: "A tool", inputSchema: { type: "object" }, run: { ${run} }.${name} }`);
    return enable(pack(`import { serve } from "./mcp-server.mjs";\nconst tools = [${tools}];\nserve(() => ({ tools, prompts: [], resources: [], resourceTemplates: [] }));`, ...flags));
  }
  return { rig, pack, enable, offer, checks: rig.checks };
}

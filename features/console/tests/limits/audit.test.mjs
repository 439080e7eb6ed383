// How far one search of the audit trail goes.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { assertAccepted, send } from "../../../../tests/limits/support/http.mjs";
import { Rig } from "../../../../tests/limits/support/rig.mjs";
import { times, tryLimits } from "../../../../tests/limits/support/rows.mjs";

/** Gives rows a console whose trail begins with a needle. A journal is the quick way to so many events. */
async function opened(test) {
  const rig = new Rig(test);
  const lineOf = (index) => `${JSON.stringify(["ann", "mcp_call", index === 0 ? "needle" : "hay", "wanted", {}, "done", Date.now()])}\n`;
  mkdirSync(join(rig.state, "registry/journals"), { recursive: true, mode: 0o700 });
  writeFileSync(join(rig.state, "registry/journals/0-left"), times(50_001, lineOf).join(""));
  rig.run("audit", "verify");
  const [line] = await once(createInterface(rig.start(["console", "--json"]).stdout), "line");
  const { origin, hash } = new URL(JSON.parse(line).url);
  const { token } = assertAccepted(await send(`${origin}/console/session`, { token: hash.replace("#key=", "") }));
  async function search(from) {
    const { items, next } = assertAccepted(await send(`${origin}/console/api/audit`, { token, body: JSON.stringify({ text: "needle", ...from }) }));
    return { found: items.map(({ sequence }) => sequence), next };
  }
  return { search, checks: rig.checks };
}

tryLimits(opened, [
  {
    limit: "a search reads 50,000 events, and says where to go on",
    within: async ({ search }) => assert.deepEqual(await search({ before: 50_001 }), { found: [1], next: undefined }),
    async past({ search }) {
      const first = await search({ before: 50_002 });
      assert.deepEqual(first, { found: [], next: { before: 2 } });
      assert.deepEqual(await search(first.next), { found: [1], next: undefined });
    },
  },
]);

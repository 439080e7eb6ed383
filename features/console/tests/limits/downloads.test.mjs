// How many logs `bulkhead console` sends at once.
import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { createInterface } from "node:readline";

import { until } from "../../../../tests/interop/support/conditions.mjs";
import { assertAccepted, assertRefused, send } from "../../../../tests/limits/support/http.mjs";
import { served } from "../../../../tests/limits/support/rig.mjs";
import { MiB, tryLimits } from "../../../../tests/limits/support/rows.mjs";

/** More than a connection's buffers hold, so that a download that is not read stays open. */
const logBytes = 16 * MiB;

async function withLog(test) {
  const { rig, mcp, checks } = served(test);
  const { job_id } = await mcp.finish({ command: `yes some words | head -c ${logBytes}` });
  const [line] = await once(createInterface(rig.start(["console", "--json"]).stdout), "line");
  const { origin, hash } = new URL(JSON.parse(line).url);
  const { token } = assertAccepted(await send(`${origin}/console/session`, { token: hash.replace("#key=", "") }));
  const ask = async (topic, fields) => assertAccepted(await send(`${origin}/console/api/${topic}`, { token, body: JSON.stringify(fields) }));
  const [{ workspace }] = (await ask("jobs", {})).items;
  return { checks, link: async () => new URL((await ask("download", { workspace, job_id })).url, origin) };
}

tryLimits(withLog, [
  {
    limit: "8 downloads are under way",
    async past({ link }) {
      const unread = [];
      while (unread.length < 8) unread.push(...(await once(get(await link(), { agent: false }), "response")));
      assertRefused(await send(await link(), { method: "GET" }), 429, /Too many downloads/);
      for (const response of unread) assert.equal(Buffer.concat(await response.toArray()).length, logBytes);
      await until("there is room again", async () => (await send(await link(), { method: "GET" })).status === 200);
    },
  },
]);

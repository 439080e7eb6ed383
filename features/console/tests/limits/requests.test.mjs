// What the page may ask of `bulkhead console`.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createInterface } from "node:readline";

import { seq } from "../../../../tests/interop/support/expect.mjs";
import { assertAccepted, assertRefused, send } from "../../../../tests/limits/support/http.mjs";
import { served } from "../../../../tests/limits/support/rig.mjs";
import { assertBetween, assertSame, KiB, MiB, nested, times, tryLimits } from "../../../../tests/limits/support/rows.mjs";

/** Gives rows a console that is signed in to, beside an agent's server. */
async function opened(test) {
  const { rig, mcp, checks } = served(test);
  const { job_id } = await mcp.finish({ command: "seq 1000000" });
  const [line] = await once(createInterface(rig.start(["console", "--json"]).stdout), "line");
  const { origin, hash } = new URL(JSON.parse(line).url);
  const { token } = assertAccepted(await send(`${origin}/console/session`, { token: hash.replace("#key=", "") }));
  const state = async () => assertAccepted(await send(`${origin}/console/state`, { method: "GET", token }));
  const post = (topic, body) => send(`${origin}/console/api/${topic}`, { token, body });
  const [{ workspace }] = assertAccepted(await post("jobs", "{}")).items;
  const ask = async (topic, fields) => assertAccepted(await post(topic, JSON.stringify({ workspace, job_id, ...fields })));
  checks.push(state);
  return { origin, post, ask, checks };
}

tryLimits(opened, [
  {
    limit: "a body has 16 KiB",
    within: async ({ post }) => assertAccepted(await post("jobs", "{}".padEnd(16 * KiB))),
    async past({ post }) {
      assertRefused(await post("jobs", "{}".padEnd(16 * KiB + 1)), 413, /large/);
      assertRefused(await post("jobs", `{"text":${nested(8000)}}`), 400, /JSON|deep/);
    },
  },
  {
    limit: "a page shows a stretch of a log, and the download has all of it",
    async within({ origin, ask }) {
      const { url } = await ask("download");
      assertSame((await send(new URL(url, origin), { method: "GET" })).text, seq(1_000_000));
    },
    async past({ ask }) {
      const { text, total_bytes } = await ask("log", { offset: 0, limit: 2 ** 40 });
      assertBetween(1, text.length, MiB);
      assert.equal(total_bytes, seq(1_000_000).length);
    },
  },
  {
    limit: "64 requests are open",
    within: async ({ post }) => (await Promise.all(times(64, () => post("jobs", "{}")))).forEach(assertAccepted),
    async past({ post }) {
      // Whether any is refused depends on how fast the others end.
      for (const answer of await Promise.all(times(200, () => post("jobs", "{}")))) {
        if (answer.status === 200) assert.equal(assertAccepted(answer).items.length, 1);
        else assertRefused(answer, 503, /too many/);
      }
    },
  },
]);

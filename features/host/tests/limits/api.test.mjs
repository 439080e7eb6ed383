// Making and listing tenants.
import assert from "node:assert/strict";

import { assertAccepted, assertRefused, send } from "../../../../tests/limits/support/http.mjs";
import { KiB, nested, times, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { statedRanges } from "../../../../tests/limits/support/setting-rows.mjs";
import { hosted } from "./hosted.mjs";

const api = ({ host }, method, path, body) => send(`${host.origin}/v1/tenants${path}`, { method, token: host.tokenOf("--admin"), body });
const create = (given, fields) => api(given, "POST", "", JSON.stringify(fields));

const rangeRow = ({ key, least, most }) => ({
  limit: `a new tenant's ${key} is from ${least} to ${most}`,
  async within(given) {
    for (const value of [least, most]) {
      const { name } = assertAccepted(await create(given, { limits: { [key]: value } }));
      // It shows all but the grace, which is for stdio.
      assert.equal(assertAccepted(await api(given, "GET", `/${name}`)).limits[key] ?? value, value);
    }
  },
  async past(given) {
    for (const value of [least - 1, most + 1]) assertRefused(await create(given, { limits: { [key]: value } }), 400, new RegExp(`${key}.*${least} to ${most}`));
  },
});

tryLimits(hosted, [
  ...statedRanges().filter(({ table }) => table === "limits").map(rangeRow),
  {
    limit: "a tenant's name has 64 letters",
    within: async (given) => assert.equal(assertAccepted(await create(given, { name: "a".repeat(64) })).name.length, 64),
    past: async (given) => assertRefused(await create(given, { name: "a".repeat(65) }), 400, /64/),
  },
  {
    limit: "a body has 16 KiB",
    within: async (given) => assertAccepted(await api(given, "POST", "", "{}".padEnd(16 * KiB))),
    async past(given) {
      assertRefused(await api(given, "POST", "", "{}".padEnd(16 * KiB + 1)), 413, /16 KiB/);
      assertRefused(await api(given, "POST", "", `{"limits":${nested(8000)}}`), 400, /JSON|deep/);
    },
  },
  {
    limit: "a page lists 1,000 tenants",
    async past(given) {
      for (let made = 0; made < 1000; made += 20) (await Promise.all(times(20, () => create(given, {})))).forEach(assertAccepted);
      const first = assertAccepted(await api(given, "GET", ""));
      const second = assertAccepted(await api(given, "GET", `?cursor=${first.next_cursor}`));
      assert.deepEqual([first.tenants.length, second.tenants.length, second.next_cursor], [1000, 1, undefined]);
    },
  },
]);

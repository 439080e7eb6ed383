// How large single fields of a request may be.
import { assertAccepted, assertRefused, send } from "../../../../tests/limits/support/http.mjs";
import { assertBetween, assertSame, KiB, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { day, second } from "../../../../tests/limits/support/time.mjs";
import { hosted, rpc } from "./hosted.mjs";

const century = 36_525 * day;

const create = ({ host }, ttl_s) => send(`${host.origin}/v1/tenants`, { token: host.tokenOf("--admin"), body: JSON.stringify({ ttl_s }) });

tryLimits(hosted, [
  {
    limit: "a tenant's ttl_s is at most a century",
    async within(given) {
      const before = Date.now();
      const { expires_at } = assertAccepted(await create(given, century / second));
      assertBetween(before - second, Date.parse(expires_at) - century, Date.now());
    },
    async past(given) {
      for (const ttl of [century / second + 1, 2 ** 63]) assertRefused(await create(given, ttl), 400, /ttl_s.*century/);
    },
  },
  {
    limit: "an id and a progress token have 64 KiB",
    async within({ post }) {
      const id = "x".repeat(64 * KiB);
      assertSame(assertAccepted(await post({ ...rpc("ping", { _meta: { progressToken: id } }), id })).id, id);
    },
    async past({ post }) {
      const id = "x".repeat(64 * KiB + 1);
      for (const message of [{ ...rpc("ping"), id }, rpc("ping", { _meta: { progressToken: id } })]) assertRefused(await post(message), 400, /65536 bytes/);
    },
  },
]);

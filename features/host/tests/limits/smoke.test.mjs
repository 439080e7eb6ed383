// How many tenants `bulkhead smoke` tries.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import { program } from "../../../../tests/interop/support/host.mjs";
import { capped, Rig } from "../../../../tests/limits/support/rig.mjs";
import { times, tryLimits } from "../../../../tests/limits/support/rows.mjs";

/** A host refuses to be root. */
const [launcher, ...words] = [...capped, ...(process.getuid() === 0 ? ["unshare", "--map-user=1000", "--map-group=1000"] : []), program, "smoke"];

function reportOn(test, count) {
  const names = times(count, (index) => `t${index}`);
  const rig = new Rig(test, names.map((name) => `tenants.${name}.roots = ["root/${name}"]`).join("\n"));
  rig.bash(`mkdir ${names.join(" ")}`);
  return execFileSync(launcher, [...words, ...rig.flags], { cwd: rig.root, env: rig.env, encoding: "utf8", timeout: 60_000, killSignal: "SIGKILL" });
}

tryLimits((test) => ({ test, checks: [] }), [
  {
    limit: "a smoke check tries 16 tenants, and says of how many",
    within: ({ test }) => assert.match(reportOn(test, 16), /16 of 16 tenants answered/),
    past: ({ test }) => assert.match(reportOn(test, 17), /16 of 17 tenants answered/),
  },
]);

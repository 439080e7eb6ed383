import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const inTests = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** The gate, on a machine of its own. It has nothing to be compared with in 0.2.0. */
export async function network(lab) {
  if (lab.turns) return [];
  const env = { ...process.env, BULKHEAD: lab.program };
  return JSON.parse(execFileSync(inTests("network/run"), [inTests("bench/support/gate.mjs")], { env, encoding: "utf8" }));
}

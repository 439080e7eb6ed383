// The official conformance suite. It sends no token, so its tenant is anonymous. Its tools,
// resources and prompts are a fixture server's, through the gateway.
import { it } from "node:test";

import { admit, executionOn, fixtures } from "./support/catalog.mjs";
import { runConformance } from "./support/conformance.mjs";
import { Host } from "./support/host.mjs";

for (const revision of ["2025-11-25", "2026-07-28"]) {
  it(`the host conforms to ${revision}`, { timeout: 600_000 }, async (test) => {
    const host = await Host.forTest(test, { open: "anonymous = true" }, () => executionOn);
    admit(host.run.bind(host), host.folder, [fixtures, "--run", "--", "conformance.mjs"], 'tenants = ["open"]\nprefix = ""\ntools."*" = "enabled"\nprompts."*" = "enabled"\nresources."*" = "enabled"');
    await runConformance(host, "open", revision);
  });
}

// This release opens a state folder that the old one wrote, as it would be after a reboot.
import { it } from "node:test";

import { restoreFixture } from "./fixture.mjs";
import { Release } from "./release.mjs";
import { assertEnding, testTakeover } from "./takeover.mjs";

const current = new Release("BULKHEAD");
const history = restoreFixture();
const { running, interactive, endless } = history.live;

testTakeover(current, history);

it("reports the jobs that were running as lost, with their output", () => {
  for (const job of [running, interactive, endless]) assertEnding(current, job, { state: "lost", output: "begun\n" });
});

// Writes the fixture anew with the old release. `./dev upgrade --fixture` runs this.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";

import { saveFixture } from "./fixture.mjs";
import { makeHistory } from "./history.mjs";
import { Release } from "./release.mjs";

const sha256 = (text) => createHash("sha256").update(text).digest("hex");

const history = await makeHistory(new Release("OLD_BULKHEAD"));

// The machine's boot id gives way to zeros, and each token to one that is plainly no secret.
const bootId = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
const replacements = [[bootId, bootId.replace(/\w/g, "0")]];
for (const [name, token] of Object.entries(history.tokens)) {
  const standIn = token.replace(/[a-z0-9]+$/, (random) => name.padEnd(random.length, "x"));
  replacements.push([token, standIn], [sha256(token), sha256(standIn)]);
}
saveFixture(history, (text) => replacements.reduce((scrubbed, [real, standIn]) => scrubbed.replaceAll(real, standIn), text));

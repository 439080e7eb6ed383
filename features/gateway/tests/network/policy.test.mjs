// It runs under tests/network/run.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync, copyFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";

import { admit, fixtures } from "../../../../tests/interop/support/catalog.mjs";
import { program, Workspace } from "../../../../tests/network/support/workspace.mjs";
import { folder as world, secret, watchFarSide } from "../../../../tests/network/support/world.mjs";

it("an outside server reaches the hosts of its policy, and none of the user's", (test) => {
  const place = new Workspace(test, 'hosts = ["other.example"]\n[governance]\nexternal_mcp_execution_enabled = true');
  const folder = join(place.home, "package");
  place.write("package/run", "#!/bin/sh\ncurl -s far.example/ours other.example/users >&2\nexec node upstream.mjs\n");
  chmodSync(join(folder, "run"), 0o755);
  for (const name of ["mcp-server.mjs", "upstream.mjs"]) copyFileSync(new URL(`../../../../tests/fixtures/${name}`, import.meta.url), join(folder, name));
  const seen = watchFarSide();
  admit((...words) => place.bulkhead(...words), place.home, [folder, "--name", "up", "--run", "--", "run"], 'tools.echo = "enabled"\nhosts = ["far.example"]');
  assert.deepEqual(seen(), []);

  place.bulkhead("call", "up__echo", "text=hello");

  assert.deepEqual(seen().flatMap(({ path }) => path ?? []), ["/ours"]);
});

it("an added server uses a credential that it never holds, and a refusal names the command that lifts it", async (test) => {
  const place = new Workspace(test);
  const approve = (...words) => {
    const review = spawnSync(program, ["mcp", words[0], "--json", ...words.slice(1)], { cwd: place.root, env: place.env });
    place.bulkhead("mcp", words[0], "--approve", JSON.parse(review.stdout).hash, ...words.slice(1));
  };
  const seen = watchFarSide();
  approve("add", "up", fixtures, "--host", "far.example", "--secret", `TOKEN=file:${join(world, "secret")}`, "--", "upstream.mjs");
  const server = await place.serve();
  const said = async (name, given) => (await server.request("tools/call", { name, arguments: given })).content.map(({ text }) => text).join("");

  await said("up__fetch", { url: "https://far.example/ours", variable: "TOKEN" });

  assert.ok(JSON.stringify(seen()).includes(secret));
  assert.match(await said("up__variable", { name: "TOKEN" }), /^standin/);
  const refused = await said("up__fetch", { url: "https://other.example/theirs", variable: "TOKEN" });
  approve(...refused.match(/`bulkhead mcp (update up --host other.example)`/)[1].split(" "));
  const later = watchFarSide();
  await said("up__fetch", { url: "https://other.example/theirs", variable: "TOKEN" });
  assert.deepEqual(later().flatMap(({ path }) => path ?? []), ["/theirs"]);
  assert.ok(!JSON.stringify(later()).includes(secret));
});

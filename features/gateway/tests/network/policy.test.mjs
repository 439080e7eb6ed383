// It runs under tests/network/run.
import assert from "node:assert/strict";
import { chmodSync, copyFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";

import { admit } from "../../../../tests/interop/support/catalog.mjs";
import { Workspace } from "../../../../tests/network/support/workspace.mjs";
import { watchFarSide } from "../../../../tests/network/support/world.mjs";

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

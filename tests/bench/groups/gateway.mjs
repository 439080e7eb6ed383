import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { admit, executionOn, packageOf } from "../../interop/support/catalog.mjs";
import { timeEach } from "../support/timing.mjs";

const name = "@modelcontextprotocol/server-everything";
const main = `node_modules/${name}/dist/index.js`;

/** What the gateway adds to the shortest call there is, with its audit on. */
export async function gateway(lab) {
  const config = ["--config", join(lab.folder, "gateway.toml")];
  writeFileSync(config[1], executionOn);
  const folder = packageOf(name, join(lab.folder, "everything"));
  admit((...words) => lab.run(words, config), lab.folder, [folder, "--run", "--", main], 'tools.echo = "enabled"');
  const through = await lab.bulkhead("state", config);
  const direct = await lab.nodeServer(join(folder, main));
  await through.call("everything__echo", { message: "start" });
  execFileSync("sync", ["--file-system", lab.root]); // The package has just been copied twice.
  const timeCalls = (server, tool) => () => timeEach(100, () => server.call(tool, { message: "hello" }));

  const { ours, floor } = await lab.medians(50, { ours: timeCalls(through, "everything__echo") }, { floor: timeCalls(direct, "echo") });
  return [{ name: "`echo` through the gateway", value: ours, unit: "ms", versus: { name: "directly", value: floor }, maxRatio: 2, headline: "Time of echo through the gateway" }];
}

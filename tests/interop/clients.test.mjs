// Runs every scenario with each official client, on stdio and over HTTP, against a server and workspace of its own.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import * as commands from "./scenarios/commands.mjs";
import { crash } from "./scenarios/crash.mjs";
import * as files from "./scenarios/files.mjs";
import * as jobs from "./scenarios/jobs.mjs";
import { protocol } from "./scenarios/protocol.mjs";
import { runner } from "./scenarios/runner.mjs";
import * as runtime from "./scenarios/runtime.mjs";
import { tasks } from "./scenarios/tasks.mjs";
import { clientKinds } from "./support/clients.mjs";
import { Workspace } from "./support/workspace.mjs";

/** @typedef {import("./support/server.mjs").Server} Server */
/** @typedef {(server: Server, workspace: Workspace) => unknown} Scenario */

/** @type {Record<string, Record<string, Scenario>>} Each export is named after its tool. */
const scenariosByTool = { ...commands, ...files, ...jobs, ...runtime };

/** @type {Record<string, Scenario>} */
const coverage = {
  "every listed tool has scenarios"({ tools }) {
    assert.deepEqual(tools.map(({ name }) => name).sort(), Object.keys(scenariosByTool).sort());
  },
};

async function play(test, kind, scenario, toolToCall) {
  const workspace = new Workspace(kind, kind.isHosted);
  test.after(() => workspace.remove());
  const server = await workspace.serve();
  await scenario(server, workspace);
  assert.deepEqual(workspace.servers.flatMap((each) => each.protocolErrors), []);
  if (toolToCall) assert.ok(server.calledTools.has(toolToCall), `${toolToCall} was not called`);
}

function describeScenarios(kind, title, scenarios, toolToCall) {
  describe(title, () => {
    for (const [name, scenario] of Object.entries(scenarios)) {
      it(name, { timeout: 120_000 }, (test) => play(test, kind, scenario, toolToCall));
    }
  });
}

for (const kind of [false, true].flatMap((isHosted) => clientKinds.map((each) => ({ ...each, isHosted })))) {
  describe(`${kind.name}, ${kind.isHosted ? "over HTTP" : "on stdio"}`, () => {
    describeScenarios(kind, "the protocol", { ...protocol, ...coverage });
    for (const [tool, scenarios] of Object.entries(scenariosByTool)) {
      describeScenarios(kind, tool, scenarios, tool);
    }
    describeScenarios(kind, "after kill -9 of the server", crash);
    describeScenarios(kind, "the local runner", runner);
    describeScenarios(kind, "tasks", tasks);
  });
}

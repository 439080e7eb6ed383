// What Bulkhead is for: a real build goes on, and is accounted for, when its server is killed.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";

import { isAlive, until } from "../support/conditions.mjs";
import { assertFields } from "../support/expect.mjs";
import { longestWaitMs as wait_ms } from "../support/server.mjs";
import { awaitGate } from "../support/workspace.mjs";

// The build stops at the gate, so it is certainly still running when the server dies.
// Its `seq` overfills a pipe, and would block for good if the server were the one reading.
const makefile = `hello: hello.cpp
\t@echo configuring
\t@echo $$PPID >pid.new && mv pid.new pid
\t@${awaitGate.replaceAll("$", () => "$$")}
\t@seq 30000
\tg++ -o hello hello.cpp
\t./hello
`;

const passing = {
  source: '#include <cstdio>\nint main() { std::puts("hello, world"); }\n',
  ending: { state: "completed", exit_code: 0 },
  lastWords: /\nhello, world\n$/,
};

const failing = {
  source: "int main() { return undeclared; }\n",
  ending: { state: "failed", exit_code: 2 },
  lastWords: /error: .undeclared. was not declared.*Error 1\n$/s,
};

function createRepository(workspace, source) {
  const git = (...args) =>
    execFileSync("git", args, { cwd: workspace.root, env: workspace.env, stdio: "pipe" });
  workspace.write({ Makefile: makefile, "hello.cpp": "" });
  git("init", "--initial-branch=main");
  git("add", ".");
  git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Begin");
  workspace.write({ "hello.cpp": source });
}

/** @returns {Promise<string>} The id of a job that is held at the gate, with no server running. */
async function startBuildAndKill(server, workspace, build) {
  createRepository(workspace, build.source);
  const status = await server.call("shell_run", { command: "git status" });
  assert.equal(status.exit_code, 0);
  assert.match(status.stdout, /^On branch main\n.*modified: +hello\.cpp\n/s);

  const { job_id } = await server.call("job_start", { command: "make" });
  const soFar = await server.call("job_output", { job_id, wait_ms });
  assertFields(soFar, { text: "configuring\n", state: "running" });
  await server.kill();
  return job_id;
}

/** The output must be, byte for byte, that of the same build run without Bulkhead. */
async function assertWholeAccount(server, workspace, job_id, build) {
  assertFields(await server.call("job_status", { job_id, wait_ms }), build.ending);
  const output = await server.wholeOutput(job_id);
  assert.match(output, build.lastWords);

  const options = { cwd: workspace.root, env: { ...workspace.env, LANG: "C.UTF-8" }, encoding: "utf8" };
  assert.equal(output, spawnSync("sh", ["-c", "make --always-make 2>&1"], options).stdout);
}

const endsWithNoServer = (build) => async (server, workspace) => {
  const job_id = await startBuildAndKill(server, workspace, build);
  const make = await workspace.recordedPid();
  assert.ok(isAlive(make));
  workspace.openGate();
  await until("make has ended", () => !isAlive(make));
  await assertWholeAccount(await workspace.serve(), workspace, job_id, build);
};

const endsUnderNextServer = (build) => async (server, workspace) => {
  const job_id = await startBuildAndKill(server, workspace, build);
  const next = await workspace.serve();
  const { jobs } = await next.call("job_list", { state: "running" });
  assertFields(jobs[0], { job_id, command: "make" });
  workspace.openGate();
  await assertWholeAccount(next, workspace, job_id, build);
};

export const crash = {
  "a build passes while no server runs": endsWithNoServer(passing),
  "a build fails while no server runs": endsWithNoServer(failing),
  "a build passes under the next server": endsUnderNextServer(passing),
  "a build fails under the next server": endsUnderNextServer(failing),
};

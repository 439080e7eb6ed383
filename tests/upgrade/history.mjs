// Has the old release store some of everything that it can store.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { admit } from "../interop/support/catalog.mjs";
import { until } from "../interop/support/conditions.mjs";
import { home, project, state } from "./release.mjs";

// Nothing may expire while the fixture is in use.
const forever = "36500d";
const settings = `
[jobs]
max_running = 4
max_log_bytes = 1024
retention_days = 36500

[governance]
external_mcp_execution_enabled = true
a2a_gateway_enabled = true
acp_adapter_enabled = true
`;

const outsideServer = `#!/usr/bin/env node
const results = {
  initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "greeter", version: "1" } },
  "tools/list": { tools: [{ name: "greet", description: "Says hello", inputSchema: { type: "object", properties: {} } }] },
  "tools/call": { content: [{ type: "text", text: "hello" }] },
};
require("readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] ?? {} }));
});
`;

function write(name, text, mode) {
  const path = join(home, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode });
  return path;
}

const awaitFile = (name) => `until [ -e ${name} ]; do sleep 0.02; done`;

function endedJobs(old) {
  const start = (args) => old.call("job_start", args).job_id;
  const finished = (args) => start({ ...args, wait_ms: 30_000 });
  return {
    completed: finished({ command: "echo café", name: "greeting", idempotency_key: "once" }),
    failed: finished({ command: "echo boom >&2; exit 3" }),
    signalled: finished({ command: "kill -KILL $$" }),
    timedOut: finished({ command: "sleep 600", timeout_ms: 50 }),
    overflowed: finished({ command: "seq 400" }),
    cancelled: old.call("job_cancel", { job_id: start({ command: "sleep 600" }) }).job_id,
    cutShort: old.call("shell_run", { command: "seq 100", max_output_bytes: 100 }).job_id,
  };
}

/** All but `queued` are running, and have said that they began. */
function liveJobs(old) {
  const begin = (rest, args) => {
    const { job_id } = old.call("job_start", { command: `echo begun; ${rest}`, ...args });
    old.call("job_output", { job_id, until: "begun", wait_ms: 30_000 });
    return job_id;
  };
  return {
    running: begin(`${awaitFile("go")}; echo ended; exit 4`),
    interactive: begin('read -r name; echo "hello, $name"', { interactive: true }),
    endless: begin("sleep 600"),
    unwatched: begin(`${awaitFile("leave")}; echo ended; exit 5`),
    queued: old.call("job_start", { command: 'echo "$GIVEN" | tee -a ran', env: "GIVEN=kept" }).job_id,
  };
}

function catalog(old) {
  const source = [dirname(write("greeter/serve", outsideServer, 0o755)), "--run", "--", "serve"];
  const enabled = admit(old.run, home, source, 'tools.greet = "enabled"');
  old.run("call", "greeter__greet");

  const manifest = write("manifest.json", old.run("mcp", "manifest", "--name", "later", ...source));
  const { revision_id: validated, definition_hash } = old.ask("mcp", "discover", manifest);
  old.run("mcp", "validate", validated);
  const issue = () =>
    old.ask("approval", "issue", "--action", "approve_mcp_catalog", "--target", validated, "--hash", definition_hash, "--reason", "read", "--ttl", forever).id;
  const approvals = { unused: issue(), revoked: issue() };
  old.run("approval", "revoke", approvals.revoked);
  old.run("acp", "policy", "--allow", "all", "--approve", "--ttl", forever, "--reason", "my project");
  return { revisions: { enabled, validated }, approvals };
}

async function inbox(old) {
  const create = (...words) => old.ask("token", "create", ...words, "--ttl", "never").token;
  const tokens = { active: create("ann", "--name", "laptop"), revoked: create("ann"), admin: create("--admin") };
  old.run("token", "revoke", tokens.revoked);

  const tasks = {};
  await old.withInbox(async (send) => {
    for (const name of ["waiting", "answered", "rejected"]) {
      const message = { messageId: name, role: "ROLE_USER", parts: [{ text: `To be ${name}` }] };
      tasks[name] = (await (await send(tokens.active, "SendMessage", { message })).json()).result.task.id;
    }
  });
  old.run("a2a", "reply", tasks.answered, "--text", "Here it is");
  old.run("a2a", "reject", tasks.rejected, "--reason", "Not this week");
  return { tokens, tasks };
}

/**
 * Returns the ids of what it made, and as `answers` what the old release says of them.
 * @param {import("./release.mjs").Release} old
 */
export async function makeHistory(old) {
  write(".config/bulkhead/config.toml", settings);
  mkdirSync(project);
  const made = { ended: endedJobs(old), ...catalog(old), ...(await inbox(old)), live: liveJobs(old) };
  const answers = old.survey(made);

  // No server sees this one end, so only its keeper's record has the result.
  write("project/leave", "");
  await until("a job has ended unwatched", () => existsSync(join(state, "jobs", made.live.unwatched, "exit")));
  return { ...made, answers };
}

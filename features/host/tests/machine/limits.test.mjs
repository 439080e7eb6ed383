// The kernel's limits on tenants, under the unit that `bulkhead install` writes. Only for `run`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { before, it } from "node:test";

import { until } from "../../../../tests/interop/support/conditions.mjs";
import { program as built } from "../../../../tests/interop/support/host.mjs";

assert.match(readFileSync("/proc/cmdline", "utf8"), /systemd.unit=check.service/, "This changes the machine, so run it with ./dev machine");

const mib = 2 ** 20;
const top = "/sys/fs/cgroup/system.slice/bulkhead-host.service";
const run = (program, ...words) => execFileSync(program, words, { encoding: "utf8" });
const bulkhead = (...words) => run("/opt/bulkhead/bin/bulkhead", ...words, "--config", "/srv/host.toml");
const groupOf = (tenant) => readdirSync(top).find((name) => name.startsWith(`tenant-${tenant}.`));
const control = (tenant, file) => readFileSync(join(top, groupOf(tenant), file), "utf8");
const tokens = new Map();

async function ask(path, who, method, body) {
  const headers = { Authorization: `Bearer ${tokens.get(who)}`, "Content-Type": "application/json", Connection: "close" };
  const response = await fetch(`http://127.0.0.1:8765${path}`, { method, headers, body: JSON.stringify(body) });
  assert.ok(response.ok, `${path}: ${response.status}`);
  return response.status === 204 || response.json();
}

const make = async (name, limits) => tokens.set(name, (await ask("/v1/tenants", "admin", "POST", { name, limits })).token);
const call = async (tenant, name, args) => (await ask(`/t/${tenant}/mcp`, tenant, "POST", { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } })).result.structuredContent;
const start = (tenant, command) => call(tenant, "job_start", { command: `echo up; ${command}`, until: "up", wait_ms: 30_000 });
const allocate = (tenant, mibs) => call(tenant, "shell_run", { command: `dd if=/dev/zero of=/dev/null bs=${mibs}M count=1`, timeout_ms: 30_000 });
const awaitHost = () => until("the host is ready", () => fetch("http://127.0.0.1:8765/readyz").then(({ ok }) => ok, () => false));

before(async () => {
  run("mount", "-t", "tmpfs", "-o", "mode=755", "none", "/srv");
  for (const part of ["bin", "libexec"]) cpSync(join(dirname(built), "..", part), join("/opt/bulkhead", part), { recursive: true });
  for (const file of ["/etc/subuid", "/etc/subgid"]) appendFileSync(file, "daemon:700000:1000\n");
  writeFileSync("/srv/host.toml", 'user = "daemon"\nstate_dir = "/srv/state"\n[host]\n');
  bulkhead("install");
  await awaitHost();
  tokens.set("admin", bulkhead("token", "create", "--admin").trim());
});

it("a tenant cannot pass its share of memory even for a moment, and is told so", async () => {
  await make("ann", { max_memory_bytes: 64 * mib });
  assert.equal((await allocate("ann", 32)).exit_code, 0);

  const stopped = await allocate("ann", 500);

  assert.equal(stopped.limit, "memory");
  assert.match(JSON.stringify(stopped), /limits.max_memory_bytes, and the kernel killed/);
  assert.ok(Number(control("ann", "memory.peak")) <= 65 * mib);
  const next = await call("ann", "shell_run", { command: "id -u; exit 3" });
  assert.deepEqual([next.limit, Number(next.stdout) >= 700_000], [undefined, true]);
});

it("jobs outlast a restart and a crash, and have their limits again, which follow a change", async () => {
  await make("bob", { max_memory_bytes: 64 * mib });
  const { job_id } = await start("bob", "sleep 600");
  const hasLimit = (bytes) => until("the limit holds", () => readdirSync(join(top, groupOf("bob"))).includes("memory.max") && Number(control("bob", "memory.max")) === bytes);
  const mainPid = () => Number(run("systemctl", "show", "--value", "-p", "MainPID", "bulkhead-host"));

  run("systemctl", "restart", "bulkhead-host");
  await awaitHost();
  await hasLimit(64 * mib);
  const crashed = mainPid();
  process.kill(crashed, "SIGKILL");
  await until("there is another host", () => ![0, crashed].includes(mainPid()));
  await awaitHost();
  await hasLimit(64 * mib);
  await ask("/v1/tenants/bob", "admin", "PATCH", { limits: { max_memory_bytes: 128 * mib } });
  await hasLimit(128 * mib);

  assert.equal((await call("bob", "job_status", { job_id })).state, "running");
  assert.equal((await allocate("bob", 96)).exit_code, 0);
});

it("a tenant with eight processes that spin gets as much of the CPU as one with one", async () => {
  const spin = (count) => `for n in $(seq ${count}); do timeout 120 sh -c 'while :; do :; done' & done; wait`;
  const used = (tenant) => Number(control(tenant, "cpu.stat").match(/^usage_usec (\d+)/)[1]);
  for (const name of ["many", "one"]) await make(name);
  await start("one", spin(1));
  await start("many", spin(8));
  const [many, one] = [used("many"), used("one")];

  await until("both have run", () => used("many") - many > 3e6);

  const ratio = (used("many") - many) / (used("one") - one);
  assert.ok(ratio > 0.67 && ratio < 1.5, `${ratio}`);
  for (const name of ["many", "one"]) await ask(`/v1/tenants/${name}`, "admin", "DELETE");
});

it("a group that has no process goes when the next is made", async () => {
  for (const name of ["gone", "busy", "next"]) await make(name);
  for (const name of ["gone", "busy"]) await start(name, "sleep 600");
  await ask("/v1/tenants/gone", "admin", "DELETE");
  await until("it is empty", () => control("gone", "cgroup.procs") === "");

  await call("next", "shell_run", { command: "true" });

  assert.deepEqual([groupOf("gone"), Boolean(groupOf("busy"))], [undefined, true]);
});

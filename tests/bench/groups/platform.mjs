// The host as a platform: making tenants, having many, and what a greedy one costs another.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { post, withHost, withSession, wrk } from "../support/hosts.mjs";
import { rssMib, statusOf } from "../support/proc.mjs";

const callOf = (name, args) => ({ method: "tools/call", params: { name, arguments: args } });
const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

/** @returns {Promise<import("../support/hosts.mjs").Target>} */
async function makeTenant(host) {
  const response = await fetch(`${host.origin}/v1/tenants`, { method: "POST", headers: { Authorization: `Bearer ${host.tokenOf("--admin")}` } });
  assert.equal(response.status, 201);
  return response.json();
}

/** Until the host has put its idle tenants to sleep, and has given their memory back. */
async function restingRss(host) {
  await sleep(7000);
  return rssMib(statusOf(host.pid));
}

export function workspaces(lab) {
  if (lab.turns) return [];
  return withHost(lab, "workspaces", { listed: "" }, async (host) => {
    const tenants = [];
    const times = [];
    host.tokenOf("--admin");
    while (tenants.length < 100) {
      const began = performance.now();
      tenants.push(await makeTenant(host));
      await post(tenants.at(-1), callOf("shell_run", { command: "true" }));
      times.push(performance.now() - began);
    }
    const growTo = async (count) => {
      while (tenants.length < count) tenants.push(await makeTenant(host));
      for (const each of tenants) await post(each, callOf("fs_tree", {}));
      return restingRss(host);
    };
    return [
      { name: "From asking for a tenant to its first command's result", value: median(times), unit: "ms", max: 50 },
      { name: "RSS with 1,000 idle tenants, each after a call", value: await growTo(1000), unit: "MiB", max: 60 },
      { name: "The same with 10,000", value: await growTo(10_000), unit: "MiB" },
    ];
  });
}

/** Each stops by itself, or is stopped by the tenant's lowered limits. */
const greedyCommands = {
  spins: "for n in 1 2 3 4 5 6 7 8; do timeout 1 sh -c 'while :; do :; done' & done; wait",
  forks: "for n in $(seq 300); do sleep 1 & done; wait",
  allocates: "python3 -c 'import time; held = b\"x\" * 400_000_000; time.sleep(1)'",
  writes: "head -c 300000000 /dev/zero > big; rm big",
};
const lowered = "limits = { max_memory_bytes = 200_000_000, max_processes = 100, max_disk_bytes = 100_000_000 }";

export function greed(lab) {
  if (lab.turns) return [];
  return withHost(lab, "greed", { quiet: "", greedy: lowered, large: "" }, async (host, targetOf) => {
    const quiet = await withSession(targetOf("quiet"));
    const p99 = async () => [(await wrk(quiet, { connections: 1 })).p99Ms];
    const beside = (tenant, message) => async () => {
      const { url, token } = targetOf(tenant);
      const request = { method: "POST", headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" }, body: Buffer.from(JSON.stringify({ jsonrpc: "2.0", id: 1, ...message })) };
      let isOver = false;
      const noise = async () => {
        while (!isOver) assert.ok((await (await fetch(url, request)).json()).result);
      };
      return (await Promise.all([p99().finally(() => (isOver = true)), noise()]))[0];
    };
    const rows = [];
    for (const [deed, command] of Object.entries(greedyCommands)) {
      const { alone, near } = await lab.medians(5, { near: beside("greedy", callOf("shell_run", { command })) }, { alone: p99 });
      rows.push({ name: `A quiet tenant's p99, beside one that ${deed}`, value: near, unit: "ms", versus: { name: "alone", value: alone }, maxRatio: 3 });
    }
    const largeCalls = {
      "16 MiB writes": callOf("fs_write", { path: "large", text: "x".repeat(16 * 2 ** 20 - 200) }),
      "JSON of 99,000 keys": callOf("fs_stat", Object.fromEntries(Array.from({ length: 99_000 }, (_, key) => [`k${key}`, 0]))),
    };
    for (const [what, message] of Object.entries(largeCalls)) {
      const { near } = await lab.medians(5, { near: beside("large", message) });
      rows.push({ name: `A quiet tenant's p99, beside ${what}`, value: near, unit: "ms", max: 20 });
    }
    return rows;
  });
}

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { it } from "node:test";

import { busyHost } from "./support/hosts.mjs";

it("promtool finds nothing wrong with the metrics, and they count what happened", async (test) => {
  const { host } = await busyHost(test);
  const response = await fetch(`${host.origin}/metrics`, { headers: { Authorization: `Bearer ${host.tokenOf("--admin")}` } });
  const text = await response.text();
  execFileSync("promtool", ["check", "metrics"], { input: text });
  for (const line of [
    'bulkhead_calls_total{tenant="alice"} 3',
    'bulkhead_jobs_running{tenant="alice"} 1',
    'bulkhead_call_errors_total{tenant="alice",layer="request",class="not_found"} 1',
    'bulkhead_call_errors_total{tenant="bob",layer="budget",class="quota_exceeded"} 1',
    'bulkhead_call_duration_seconds_bucket{tool="shell_run",le="+Inf"} 1',
    'bulkhead_actors{kind="tenant"} 2',
  ]) {
    assert.ok(text.split("\n").includes(line), `${line} is not in\n${text}`);
  }
});

// What the console's views wait for, on a host with 10,000 tenants, 100,000 jobs and a full log.
import assert from "node:assert/strict";

import { withHost } from "../support/hosts.mjs";
import { timeEach } from "../support/timing.mjs";

export function adminPage(lab) {
  if (lab.turns) return [];
  const names = Array.from({ length: 10_000 }, (_, number) => `t${number}`);
  lab.seedJobs("console/state", 100_000, "t0");
  return withHost(lab, "console", Object.fromEntries(names.map((name) => [name, ""])), async (host) => {
    const headers = { Authorization: `Bearer ${host.tokenOf("--admin")}` };
    const ask = async (path, given) => {
      const response = await fetch(`${host.origin}/console/${path}`, { method: given ? "POST" : "GET", headers, body: JSON.stringify(given) });
      const answer = await response.json();
      assert.ok(response.ok && !answer.result?.isError, JSON.stringify(answer));
      return answer;
    };
    const { job_id } = await host.call("t1", "job_start", { command: `yes 'a line of output, about as long as a compiler prints' | head -c ${2 ** 28}`, wait_ms: 30_000 });
    const log = { workspace: "t1", job_id };
    const searchAll = async () => {
      for (let next = {}; next; ) ({ next } = await ask("api/jobs", { text: "absent", ...next }));
    };
    const views = {
      overview: () => ask("state"),
      "tenants, sorted by CPU time": () => ask("api/workspaces", { sort: "cpu_ms" }),
      "newest jobs": async () => assert.equal((await ask("api/jobs", {})).items.length, 50),
      "timeline of 100,000 jobs": async () => assert.equal((await ask("api/timeline", { workspace: "t0" })).items.length, 30),
      "search of all jobs": searchAll,
      "middle of a 256 MiB log": async () => assert.ok((await ask("api/log", { ...log, offset: 2 ** 27 })).text),
      "search of that log": () => ask("api/call", { workspace: "t1", tool: "job_output", arguments: { job_id, grep: "(?i)error" } }),
    };
    const times = await lab.medians(7, Object.fromEntries(Object.entries(views).map(([name, view]) => [name, () => timeEach(1, view)])));
    return Object.entries(times).map(([name, value]) => ({ name: `Console: ${name}`, value, unit: "ms", max: name.startsWith("search") ? 2000 : 100 }));
  });
}

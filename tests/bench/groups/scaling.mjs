// What one more tenant, session, job or route costs. docs/performance.md has the figures.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { freePort, makeCertificate, startNginx } from "../../interop/support/nginx.mjs";
import { withHost, withSession } from "../support/hosts.mjs";
import { privateMib, rssMib, statusOf } from "../support/proc.mjs";

const tenantCount = 5000;
const sessionCount = 4000;
const jobCount = 200;
const routeCount = 100_000;

/** @param {number} pid */
function usageOf(pid) {
  const descriptors = readdirSync(`/proc/${pid}/fd`);
  const infoOf = (fd) => readFileSync(`/proc/${pid}/fdinfo/${fd}`, "utf8");
  const watches = new Set(descriptors.flatMap((fd) => infoOf(fd).match(/^inotify wd:\w+/gm) ?? [])).size;
  return { kib: rssMib(statusOf(pid)) * 1024, descriptors: descriptors.length, watches };
}

/**
 * Every process below the keepers of a host's jobs, and those too.
 * @param {number[]} keepers
 * @returns {number[]}
 */
function treesOf(keepers) {
  const parentOf = (pid) => Number(statusOf(pid).match(/^PPid:\s+(\d+)/m)[1]);
  const children = readdirSync("/proc").map(Number).filter((pid) => {
    try {
      return keepers.includes(parentOf(pid)) && readlinkSync(`/proc/${pid}/exe`);
    } catch {
      return false;
    }
  });
  return children.length > 0 ? [...keepers, ...treesOf(children)] : keepers;
}

function rowsFor(what, before, after, count) {
  const each = (key) => (after[key] - before[key]) / count;
  return [
    { name: `${what}: the host's RSS`, value: each("kib"), unit: "KiB" },
    { name: `${what}: descriptors`, value: Math.round(each("descriptors")) },
    { name: `${what}: inotify watches`, value: Math.round(each("watches")) },
  ];
}

async function measureTenants(lab) {
  const usage = {};
  const startOf = (count) => async () => {
    const tables = Object.fromEntries(Array.from({ length: count }, (_, number) => [`t${number}`, ""]));
    rmSync(join(lab.folder, "tenants"), { recursive: true, force: true });
    return withHost(lab, "tenants", tables, async (host) => {
      assert.deepEqual((await host.call(`t${count - 1}`, "job_list")).jobs, []);
      usage[count] = usageOf(host.pid);
      return [host.startMs];
    });
  };
  const { few, many } = await lab.medians(5, { few: startOf(1), many: startOf(tenantCount + 1) });
  return [...rowsFor("A tenant", usage[1], usage[tenantCount + 1], tenantCount), { name: "A tenant: start-up", value: (many - few) / tenantCount, unit: "ms" }];
}

const measureWork = (lab) =>
  withHost(lab, "work", { ann: `limits.max_sessions = 4096\njobs.max_running = ${jobCount + 1}` }, async (host, targetOf) => {
    const start = () => host.call("ann", "job_start", { command: "exec sleep 900" });
    const jobs = [await start()];
    try {
      const alone = usageOf(host.pid);
      while (jobs.length <= jobCount) jobs.push(await start());
      const withJobs = usageOf(host.pid);
      for (let count = 0; count < sessionCount; count++) await withSession(targetOf("ann"));
      const keeperOf = ({ job_id }) => Number(readFileSync(join(host.folder, "state/jobs", job_id, "started"), "utf8").match(/^pid \d+ (\d+)/m)[1]);
      const processes = treesOf(jobs.map(keeperOf));
      const kib = processes.reduce((sum, pid) => sum + privateMib(pid) * 1024, 0);
      return [
        ...rowsFor("A session", withJobs, usageOf(host.pid), sessionCount),
        ...rowsFor("A running job", alone, withJobs, jobCount),
        { name: "A running job: processes, with its `sleep`", value: Math.round(processes.length / jobs.length) },
        { name: "A running job: their private memory", value: kib / jobs.length, unit: "KiB" },
      ];
    } finally {
      for (const { job_id } of jobs) await host.call("ann", "job_cancel", { job_id });
    }
  });

async function measureFront(lab) {
  const { folder } = lab;
  makeCertificate(folder);
  const routes = Array.from({ length: routeCount }, (_, number) => `t${number} = "a"`).join("\n");
  const front = `[front]\npublic_url = "https://127.0.0.1:${await freePort()}"\ncertificate = "cert.pem"\ncertificate_key = "key.pem"\nhosts.a = "127.0.0.1:${await freePort()}"`;
  writeFileSync(join(folder, "front.toml"), `${front}\n[front.tenants]\n${routes}`);
  const { files } = JSON.parse(execFileSync(lab.program, ["install", "--config", "front.toml", "--prefix", "staged", "--json"], { cwd: folder }));
  let rss;
  async function startOnce() {
    rmSync(join(folder, "nginx"), { recursive: true, force: true });
    let stop;
    try {
      const began = performance.now();
      const nginx = await startNginx({ after: (action) => (stop = action) }, folder, readFileSync(files[0].path, "utf8"));
      rss = rssMib(statusOf(nginx.pid));
      return [performance.now() - began];
    } finally {
      stop?.();
    }
  }
  const { ms } = await lab.medians(9, { ms: startOnce });
  return [
    { name: "nginx with 100,000 routes: start-up", value: ms, unit: "ms" },
    { name: "nginx with 100,000 routes: RSS", value: rss, unit: "MiB" },
  ];
}

/** @param {import("../support/lab.mjs").Lab} lab */
export async function scaling(lab) {
  return [...(await measureTenants(lab)), ...(await measureWork(lab)), ...(await measureFront(lab))];
}

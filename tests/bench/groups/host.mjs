import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";

import { inSupport, post, readOf, withHost, withSession, wrk } from "../support/hosts.mjs";
import { cpuSecondsOf, rssMib, statusOf } from "../support/proc.mjs";

const noisyRate = 100;

/** Authenticated reads, beside a server on the official SDK. */
export const http = (lab) =>
  withHost(lab, "reads", { ann: "", bob: "" }, async (host, targetOf) => {
    const ours = await withSession(targetOf("ann"));
    const second = await withSession(targetOf("bob"));
    const peer = spawn(process.execPath, [inSupport("sdk-server.mjs")], { env: { TOKEN: ours.token }, stdio: ["ignore", "pipe", "inherit"] });
    try {
      const [port] = await once(peer.stdout, "data");
      const theirs = await withSession({ ...targetOf("ann"), url: `http://127.0.0.1:${Number(port)}/mcp` });
      const costs = { [host.pid]: { requests: 0, seconds: 0 }, [peer.pid]: { requests: 0, seconds: 0 } };
      const rateOf = (target, pid) => async () => {
        const before = cpuSecondsOf(pid);
        const { good, seconds } = await wrk(target, { connections: 32, seconds: 1 });
        costs[pid].requests += good;
        costs[pid].seconds += cpuSecondsOf(pid) - before;
        return [Math.round(good / seconds)];
      };
      const cpuMsOf = (pid) => (1000 * costs[pid].seconds) / costs[pid].requests;
      const rateOfBoth = (...targets) => async () => {
        const loads = await Promise.all(targets.map((target) => wrk(target, { connections: 16, seconds: 1 })));
        return [Math.round(loads.reduce((sum, { good, seconds }) => sum + good / seconds, 0))];
      };
      const rates = await lab.medians(15, { ours: rateOf(ours, host.pid), spread: rateOfBoth(ours, second) }, { theirs: rateOf(theirs, peer.pid), theirsOfTwo: rateOfBoth(theirs, theirs) });
      return [
        { name: "4 KiB reads a second over HTTP, by one tenant", value: rates.ours, versus: { name: "TypeScript SDK", value: rates.theirs }, minRatio: 8, headline: "Time per read over HTTP" },
        { name: "The same, by two tenants", value: rates.spread, versus: { name: "TypeScript SDK", value: rates.theirsOfTwo }, minRatio: 8 },
        { name: "CPU time for each, by one tenant", value: cpuMsOf(host.pid), unit: "ms", versus: { name: "TypeScript SDK", value: cpuMsOf(peer.pid) } },
      ];
    } finally {
      peer.kill();
    }
  });

/** What a tenant that is being refused costs another. */
export const neighbour = (lab) =>
  withHost(lab, "neighbours", { quiet: "", noisy: `limits.max_calls_per_second = ${noisyRate}` }, async (host, targetOf) => {
    const [quiet, noisy] = await Promise.all(["quiet", "noisy"].map((tenant) => withSession(targetOf(tenant))));
    const p99 = async () => [(await wrk(quiet, { connections: 1 })).p99Ms];
    async function besideNoise() {
      const [times, noise] = await Promise.all([p99(), wrk(noisy, { connections: 16, pauseMs: 10, expected: "quota_exceeded" })]);
      assert.ok(noise.requests / noise.seconds >= 10 * noisyRate && noise.good > 0.8 * noise.requests, JSON.stringify(noise));
      return times;
    }
    const { idle, beside } = await lab.medians(9, { beside: besideNoise }, { idle: p99 });
    return [{ name: "A quiet tenant's p99, beside a refused one", value: beside, unit: "ms", versus: { name: "alone", value: idle }, maxRatio: 3 }];
  });

/** What tenants and sessions cost, each having read a file. */
export function tenants(lab) {
  lab.turns?.end();
  const names = Array.from({ length: 1000 }, (_, number) => `t${number}`);
  const rss = (host) => rssMib(statusOf(host.pid));
  return withHost(lab, "many", Object.fromEntries(names.map((name) => [name, ""])), async (host, targetOf) => {
    const withoutSessions = rss(host);
    for (const name of names) {
      await Promise.all(Array.from({ length: 10 }, async () => post(await withSession(targetOf(name)), readOf("small"))));
    }
    const headers = { Authorization: `Bearer ${host.tokenOf("--admin")}` };
    assert.equal((await (await fetch(`${host.origin}/console/state`, { headers })).json()).sessions.used, 10_000);
    return [
      { name: "RSS with 1,000 tenants", value: withoutSessions, unit: "MiB", max: 60 },
      { name: "The same, with 10,000 sessions", value: rss(host), unit: "MiB", max: 200 },
    ];
  });
}

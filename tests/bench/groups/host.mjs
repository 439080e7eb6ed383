import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { Host, tenantTables } from "../../interop/support/host.mjs";
import { rssMib, statusOf } from "../support/proc.mjs";
import { interleavedMedians } from "../support/timing.mjs";

const inSupport = (name) => fileURLToPath(new URL(`../support/${name}`, import.meta.url));
const text = `${"a line of text ".repeat(4)}end\n`.repeat(64);
const readOf = (path) => ({ jsonrpc: "2.0", method: "tools/call", params: { name: "fs_read", arguments: { path } } });
const noisyRate = 100;

/** @typedef {{url: string, token: string, session?: string, path: string}} Target */

/**
 * @param {Target} target
 * @param {object} message
 */
async function post({ url, token, session }, message) {
  const headers = {
    Authorization: `Bearer ${token}`,
    "Content-Type": "application/json",
    Accept: "application/json, text/event-stream",
    ...(session && { "Mcp-Session-Id": session }),
  };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify({ jsonrpc: "2.0", id: 0, ...message }) });
  const { result } = await response.json();
  assert.ok(result && !result.isError);
  return response;
}

/**
 * @param {Target} target
 * @returns {Promise<Target>}
 */
async function withSession(target) {
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "bench", version: "1" } };
  const response = await post(target, { method: "initialize", params });
  return { ...target, session: response.headers.get("Mcp-Session-Id") };
}

/**
 * @param {Target} target
 * @param {{connections: number, seconds?: number, expected?: string, pauseMs?: number}} load
 * @returns {Promise<{requests: number, good: number, seconds: number, p99Ms: number}>}
 */
async function wrk(target, { connections, seconds = 3, expected = "text end", pauseMs = "" }) {
  const { url, token, session, path } = target;
  const env = { PATH: process.env.PATH, TOKEN: token, SESSION: session, BODY: JSON.stringify(readOf(path)), EXPECTED: expected, PAUSE_MS: pauseMs };
  const words = ["-t1", `-c${connections}`, `-d${seconds}s`, "-s", inSupport("calls.lua"), url];
  const { stdout } = await promisify(execFile)("wrk", words, { env });
  const figures = JSON.parse(stdout.trim().split("\n").at(-1));
  if (expected === "text end") assert.equal(figures.good, figures.requests);
  return figures;
}

/**
 * @template T
 * @param {import("../support/lab.mjs").Lab} lab
 * @param {string} name
 * @param {Record<string, string>} tables
 * @param {(host: Host, targetOf: (tenant: string) => Target) => Promise<T>} measure
 */
async function withHost(lab, name, tables, measure) {
  const folder = join(lab.folder, name);
  mkdirSync(folder);
  writeFileSync(join(folder, "config.toml"), tenantTables(folder, tables));
  for (const tenant of Object.keys(tables)) writeFileSync(join(folder, tenant, "small"), text);
  const host = await Host.start(folder);
  try {
    return await measure(host, (tenant) => ({ url: host.urlOf(tenant), token: host.tokenOf(tenant), path: join(folder, tenant, "small") }));
  } finally {
    await host.stop();
  }
}

/** Authenticated reads, beside a server on the official SDK. */
export const http = (lab) =>
  withHost(lab, "reads", { ann: "" }, async (host, targetOf) => {
    const ours = await withSession(targetOf("ann"));
    const peer = spawn(process.execPath, [inSupport("sdk-server.mjs")], { env: { TOKEN: ours.token }, stdio: ["ignore", "pipe", "inherit"] });
    try {
      const [port] = await once(peer.stdout, "data");
      const theirs = await withSession({ ...targetOf("ann"), url: `http://127.0.0.1:${Number(port)}/mcp` });
      const rateOf = (target) => async () => {
        const { good, seconds } = await wrk(target, { connections: 32 });
        return [Math.round(good / seconds)];
      };
      const rates = await interleavedMedians(5, { ours: rateOf(ours), theirs: rateOf(theirs) });
      return [{ name: "4 KiB reads a second over HTTP", value: rates.ours, versus: { name: "TypeScript SDK", value: rates.theirs }, minRatio: 4 }];
    } finally {
      peer.kill();
    }
  });

/** What a tenant that is being refused costs another. */
export const neighbour = (lab) =>
  withHost(lab, "neighbours", { quiet: "", noisy: `limits.max_calls_per_second = ${noisyRate}` }, async (host, targetOf) => {
    const [quiet, noisy] = await Promise.all(["quiet", "noisy"].map((tenant) => withSession(targetOf(tenant))));
    const p99 = async () => [(await wrk(quiet, { connections: 1 })).p99Ms];
    const { idle, beside } = await interleavedMedians(5, {
      idle: p99,
      async beside() {
        const [times, noise] = await Promise.all([p99(), wrk(noisy, { connections: 12, pauseMs: 10, expected: "quota_exceeded" })]);
        assert.ok(noise.requests / noise.seconds >= 10 * noisyRate && noise.good > 0.8 * noise.requests, JSON.stringify(noise));
        return times;
      },
    });
    return [{ name: "A quiet tenant's p99, beside a refused one", value: beside, unit: "ms", versus: { name: "alone", value: idle }, maxRatio: 3 }];
  });

/** What tenants and sessions cost, each having read a file. */
export function tenants(lab) {
  const names = Array.from({ length: 1000 }, (_, number) => `t${number}`);
  const rss = (host) => rssMib(statusOf(host.pid));
  return withHost(lab, "many", Object.fromEntries(names.map((name) => [name, ""])), async (host, targetOf) => {
    const withoutSessions = rss(host);
    for (const name of names) {
      await Promise.all(Array.from({ length: 10 }, async () => post(await withSession(targetOf(name)), readOf("small"))));
    }
    const headers = { Authorization: `Bearer ${host.tokenOf("--admin")}` };
    assert.equal((await (await fetch(`${host.origin}/console/state`, { headers })).json()).actors.session, 10_000);
    return [
      { name: "RSS with 1,000 tenants", value: withoutSessions, unit: "MiB" },
      { name: "The same, with 10,000 sessions", value: rss(host), unit: "MiB", max: 200 },
    ];
  });
}

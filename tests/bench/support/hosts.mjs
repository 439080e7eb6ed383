import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { Host, tenantTables } from "../../interop/support/host.mjs";

export const inSupport = (name) => fileURLToPath(new URL(`./${name}`, import.meta.url));
export const readOf = (path) => ({ jsonrpc: "2.0", method: "tools/call", params: { name: "fs_read", arguments: { path } } });
const text = `${"a line of text ".repeat(4)}end\n`.repeat(64);

/** @typedef {{url: string, token: string, session?: string, path: string}} Target */

/**
 * @param {Target} target
 * @param {object} message
 */
export async function post({ url, token, session }, message) {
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
export async function withSession(target) {
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "bench", version: "1" } };
  const response = await post(target, { method: "initialize", params });
  return { ...target, session: response.headers.get("Mcp-Session-Id") };
}

/**
 * @template T
 * @param {import("./lab.mjs").Lab} lab
 * @param {string} name
 * @param {Record<string, string>} tables
 * @param {(host: Host, targetOf: (tenant: string) => Target) => Promise<T>} measure
 */
export async function withHost(lab, name, tables, measure) {
  const folder = join(lab.folder, name);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "config.toml"), tenantTables(folder, tables));
  for (const tenant of Object.keys(tables)) writeFileSync(join(folder, tenant, "small"), text);
  const host = await Host.start(folder, { program: lab.program });
  try {
    return await measure(host, (tenant) => ({ url: host.urlOf(tenant), token: host.tokenOf(tenant), path: join(folder, tenant, "small") }));
  } finally {
    await host.stop();
  }
}

/**
 * @param {Target} target
 * @param {{connections: number, seconds?: number, expected?: string, pauseMs?: number}} load
 * @returns {Promise<{requests: number, good: number, seconds: number, p99Ms: number}>}
 */
export async function wrk(target, { connections, seconds = 2, expected = "text end", pauseMs = "" }) {
  const { url, token, session, path } = target;
  const env = { PATH: process.env.PATH, TOKEN: token, SESSION: session, BODY: JSON.stringify(readOf(path)), EXPECTED: expected, PAUSE_MS: pauseMs };
  const words = ["-t1", `-c${connections}`, `-d${seconds}s`, "-s", inSupport("calls.lua"), url];
  const { stdout } = await promisify(execFile)("wrk", words, { env });
  const figures = JSON.parse(stdout.trim().split("\n").at(-1));
  if (expected === "text end") assert.equal(figures.good, figures.requests);
  return figures;
}

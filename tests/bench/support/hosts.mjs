import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { Host, tenantTables } from "../../interop/support/host.mjs";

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
  mkdirSync(folder);
  writeFileSync(join(folder, "config.toml"), tenantTables(folder, tables));
  for (const tenant of Object.keys(tables)) writeFileSync(join(folder, tenant, "small"), text);
  const host = await Host.start(folder, { program: lab.program });
  try {
    return await measure(host, (tenant) => ({ url: host.urlOf(tenant), token: host.tokenOf(tenant), path: join(folder, tenant, "small") }));
  } finally {
    await host.stop();
  }
}

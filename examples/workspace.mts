// Makes a workspace, runs a program in it, fetches the result and deletes it. It needs Node 22.18.
//
//     npm install @modelcontextprotocol/sdk
//     BULKHEAD_URL=http://127.0.0.1:8765 BULKHEAD_ADMIN_TOKEN=... node workspace.mts

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

type Tenant = { name: string; url: string; token: string };

const bearer = (token: string) => ({ Authorization: `Bearer ${token}` });

async function ask(token: string, method: string, path: string, body?: string): Promise<Response> {
  const response = await fetch(new URL(path, process.env.BULKHEAD_URL), { method, headers: bearer(token), body });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function workIn({ name, url, token }: Tenant): Promise<string> {
  await ask(token, "PUT", `/t/${name}/files/numbers.txt`, "3\n1\n2\n");
  const client = new Client({ name: "example", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: bearer(token) } }));
  await client.callTool({ name: "shell_run", arguments: { command: "sort numbers.txt > sorted.txt" } });
  await client.close();
  return (await ask(token, "GET", `/t/${name}/files/sorted.txt`)).text();
}

const admin = process.env.BULKHEAD_ADMIN_TOKEN ?? "";
const made = await ask(admin, "POST", "/v1/tenants", JSON.stringify({ ttl_s: 600 }));
const tenant = (await made.json()) as Tenant;
try {
  process.stdout.write(await workIn(tenant));
} finally {
  await ask(admin, "DELETE", `/v1/tenants/${tenant.name}`);
}

// oidc-provider, and a server of the official SDK that takes only its tokens. It prints that server's URL.
// A GET of /control?do=expire has the tokens so far refused, and do=revoke also ends the grants.
import { once } from "node:events";
import { createServer } from "node:http";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import Provider from "oidc-provider";

async function listen() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  return [server, `http://127.0.0.1:${server.address().port}`];
}

const [authorizer, issuer] = await listen();
const [guarded, origin] = await listen();
const resource = `${origin}/mcp`;
const provider = new Provider(issuer, {
  clients: [{ client_id: "by-hand", client_secret: "a secret+of/the client", application_type: "native", redirect_uris: ["http://127.0.0.1/callback"], grant_types: ["authorization_code", "refresh_token"] }],
  scopes: ["openid", "offline_access", "notes"],
  pkce: { required: () => true },
  rotateRefreshToken: true,
  features: {
    registration: { enabled: true },
    resourceIndicators: { getResourceServerInfo: (_, wanted) => ({ scope: "notes", audience: wanted, accessTokenFormat: "opaque" }) },
  },
});
authorizer.on("request", provider.callback());

const issued = [];
const grants = [];
provider.on("access_token.saved", (token) => issued.push(token));
provider.on("grant.success", ({ oidc }) => grants.push(oidc.params.grant_type));

async function control(action) {
  for (const token of action ? issued.splice(0) : []) {
    await token.destroy();
    if (action === "revoke") await (await provider.Grant.find(token.grantId))?.destroy();
  }
  return grants;
}

guarded.on("request", async (request, response) => {
  const url = new URL(request.url, origin);
  if (url.pathname === "/control") return response.end(JSON.stringify(await control(url.searchParams.get("do"))));
  if (url.pathname === "/about") return response.end(JSON.stringify({ resource, authorization_servers: [issuer], scopes_supported: ["notes"] }));
  const presented = request.headers.authorization?.slice("Bearer ".length);
  const token = await provider.AccessToken.find(presented);
  if (token?.aud !== resource) return response.writeHead(401, { "WWW-Authenticate": `Bearer resource_metadata="${origin}/about"` }).end();
  if (request.method !== "POST") return response.writeHead(405).end();
  const server = new McpServer({ name: "guarded", version: "1" });
  server.registerTool("whoami", {}, () => ({ content: [{ type: "text", text: `${token.accountId} with ${presented}` }] }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response);
});
console.log(resource);

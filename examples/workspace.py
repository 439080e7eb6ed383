"""Makes a workspace, runs a program in it, fetches the result and deletes it.

    pip install mcp
    BULKHEAD_URL=http://127.0.0.1:8765 BULKHEAD_ADMIN_TOKEN=... python workspace.py
"""

import asyncio
import os

import httpx
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client


def client_with(token: str) -> httpx.AsyncClient:
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.AsyncClient(base_url=os.environ["BULKHEAD_URL"], headers=headers, timeout=60)


async def work_in(tenant: dict[str, str]) -> str:
    files = f"/t/{tenant['name']}/files"
    async with client_with(tenant["token"]) as http:
        (await http.put(f"{files}/numbers.txt", content=b"3\n1\n2\n")).raise_for_status()
        async with streamable_http_client(tenant["url"], http_client=http) as (reads, writes, _):
            async with ClientSession(reads, writes) as session:
                await session.initialize()
                await session.call_tool("shell_run", {"command": "sort numbers.txt > sorted.txt"})
        return (await http.get(f"{files}/sorted.txt")).raise_for_status().text


async def main() -> None:
    async with client_with(os.environ["BULKHEAD_ADMIN_TOKEN"]) as admin:
        tenant = (await admin.post("/v1/tenants", json={"ttl_s": 600})).raise_for_status().json()
        try:
            print(await work_in(tenant), end="")
        finally:
            await admin.delete(f"/v1/tenants/{tenant['name']}")


asyncio.run(main())

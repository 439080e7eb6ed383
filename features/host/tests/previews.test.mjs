// Previews in Chromium, with a real Vite.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

import { Host } from "../../../tests/interop/support/host.mjs";

const packages = realpathSync(fileURLToPath(new URL("../../../node_modules", import.meta.url)));

it("a page reloads over its WebSocket, and can read neither the host nor another tenant's page", { timeout: 120_000 }, async (test) => {
  const readsVite = `read_roots = ["${packages}", "${realpathSync(process.execPath)}"]`;
  const host = await Host.forTest(test, { ann: readsVite, bob: readsVite });
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
  test.after(() => browser.close());
  const context = await browser.newContext();

  async function open(tenant) {
    writeFileSync(join(host.folder, tenant, "index.html"), `<h1>${tenant}</h1>`);
    const command = `${realpathSync(process.execPath)} ${packages}/vite/bin/vite.js`;
    const [{ port, url }] = (await host.call(tenant, "job_start", { command, until: "Local:", wait_ms: 30_000 })).ports;
    const page = await context.newPage();
    assert.equal((await page.goto(url)).status(), 401);
    const headers = { Authorization: `Bearer ${host.tokenOf(tenant)}` };
    const { link } = await (await fetch(`${host.origin}/t/${tenant}/previews/${port}`, { method: "POST", headers })).json();
    await Promise.all([page.waitForEvent("console", (line) => line.text() === "[vite] connected."), page.goto(link)]);
    assert.equal(await page.textContent("h1"), tenant);
    return { page, url };
  }
  const [ann, bob] = [await open("ann"), await open("bob")];

  await host.call("ann", "fs_write", { path: "index.html", text: "<h1>changed</h1>" });
  await ann.page.getByText("changed").waitFor();

  const canRead = (url) => ann.page.evaluate((target) => fetch(target, { credentials: "include" }).then(({ ok }) => ok, () => false), url);
  assert.deepEqual(await Promise.all([ann.url, bob.url, `${host.origin}/v1/openapi.json`].map(canRead)), [true, false, false]);
  assert.equal(await ann.page.evaluate("document.cookie"), "");
});

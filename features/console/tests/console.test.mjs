// The metrics, by promtool, and the console, in Chromium. With SCREENSHOTS=FOLDER it leaves pictures.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";

import { chromium } from "playwright-core";

import { admit, executionOn, fixtures } from "../../../tests/interop/support/catalog.mjs";
import { until } from "../../../tests/interop/support/conditions.mjs";
import { Host } from "../../../tests/interop/support/host.mjs";
import { awaitGate } from "../../../tests/interop/support/workspace.mjs";

const markup = "<img src=x onerror=document.title=1><b>bold</b>";

async function busyHost(test) {
  const host = await Host.forTest(test, { alice: "", bob: "limits.max_calls_per_second = 1" });
  await host.call("alice", "shell_run", { command: "true" });
  await host.call("alice", "fs_read", { path: "missing" });
  await until("bob is refused", async () => (await host.call("bob", "fs_tree")).error);
  const { job_id } = await host.call("alice", "job_start", { command: `echo '${markup}'; ${awaitGate}; echo later; sleep 300` });
  return { host, job_id };
}

async function openConsole(test, host, colorScheme) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
  test.after(() => browser.close());
  const page = await browser.newPage({ colorScheme, viewport: { width: 1280, height: 900 } });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => line.type() === "error" && !line.text().includes("401") && faults.push(line.text()));
  page.on("request", (request) => request.url().startsWith(host.origin) || faults.push(request.url()));
  await page.goto(`${host.origin}/console`);
  return { page, faults };
}

async function signIn(page, token) {
  await page.getByLabel("Admin token").fill(token);
  await page.getByRole("button", { name: "Sign in" }).click();
}

it("promtool finds nothing wrong with the metrics, and they count what happened", async (test) => {
  const { host } = await busyHost(test);
  const response = await fetch(`${host.origin}/metrics`, { headers: { Authorization: `Bearer ${host.tokenOf("--admin")}` } });
  const text = await response.text();
  execFileSync("promtool", ["check", "metrics"], { input: text });
  for (const line of [
    'bulkhead_calls_total{tenant="alice"} 3',
    'bulkhead_jobs_running{tenant="alice"} 1',
    'bulkhead_call_errors_total{tenant="alice",layer="request",class="not_found"} 1',
    'bulkhead_call_errors_total{tenant="bob",layer="budget",class="quota_exceeded"} 1',
    'bulkhead_call_duration_seconds_bucket{tool="shell_run",le="+Inf"} 1',
    'bulkhead_actors{kind="tenant"} 2',
  ]) {
    assert.ok(text.split("\n").includes(line), `${line} is not in\n${text}`);
  }
});

for (const [scheme, background] of [["light", "rgb(244, 245, 247)"], ["dark", "rgb(16, 19, 23)"]]) {
  it(`the console shows the host, follows a job and cancels it, in ${scheme}`, { timeout: 120_000 }, async (test) => {
    const { host, job_id } = await busyHost(test);
    const { page, faults } = await openConsole(test, host, scheme);
    const shows = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
    await signIn(page, host.tokenOf("alice"));
    await shows("#sign-in-error", "not a valid admin token");
    await signIn(page, ` ${host.tokenOf("--admin")} `);

    await shows("#tree", job_id);
    await shows("#tenants tr", /alice.*1 of 16/);
    await shows("#errors-legend", /request 1.*budget 1/);
    assert.ok(await page.locator("#errors rect.budget").isVisible());
    assert.match(await page.locator("#latency path.work.p99").getAttribute("d"), /^M\d/);
    assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), background);

    await page.getByRole("button", { name: "Output" }).click();
    await shows("#output", markup);
    await shows("#jobs", markup);
    writeFileSync(join(host.folder, "alice/gate"), "");
    await shows("#output", "later");
    assert.equal(await page.locator("main img, main b").count(), 0);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${scheme}.png`), fullPage: true });

    page.once("dialog", (question) => question.accept());
    await page.getByRole("button", { name: "Cancel" }).click();
    await shows("#jobs", "cancelled");
    assert.equal((await host.call("alice", "job_status", { job_id })).state, "cancelled");
    assert.deepEqual(faults, []);

    await page.getByLabel("Filter tenants").fill("BO");
    await shows("#tenant-count", "1 of 2");
    await host.stop();
    await shows("#status", "does not answer");
  });
}

it("the console shows the catalog and the audit trail, as text", { timeout: 120_000 }, async (test) => {
  const host = await Host.forTest(test, { alice: "" }, () => executionOn);
  const id = admit(host.run.bind(host), host.folder, [fixtures, "--run", "--", "upstream.mjs"], 'tenants = ["*"]\ntools.echo = "enabled"');
  const { page, faults } = await openConsole(test, host, "light");
  const shows = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
  await signIn(page, host.tokenOf("--admin"));
  await host.call("alice", "fixture__echo");
  await host.call("alice", "fixture__give");

  await shows("#catalog tr", /fixture.*enabledhealthy/);
  await shows("#tree", "upstream fixture");
  await shows("#audit tr", /tenant alice.*fixture__givedenied/);
  host.run("mcp", "transition", id, "--state", "block", "--reason", markup);
  await shows("#catalog", markup);
  await shows("#audit", markup);
  assert.equal(await page.locator("main img, main b").count(), 0);
  assert.deepEqual(faults, []);
});

it("the console shows a tenant's trouble until it is repaired", { timeout: 120_000 }, async (test) => {
  const host = await Host.forTest(test, { alice: "", bob: "" });
  const { page, faults } = await openConsole(test, host, "light");
  await signIn(page, host.tokenOf("--admin"));
  const trouble = page.locator("#tenants tr", { hasText: /bob.*No such file/ });

  rmdirSync(join(host.folder, "bob"));
  process.kill(host.pid, "SIGHUP");
  await trouble.waitFor();
  mkdirSync(join(host.folder, "bob"));
  await trouble.waitFor({ state: "detached" });

  assert.equal(await page.locator("#tenants tr").count(), 2);
  assert.deepEqual(faults, []);
});

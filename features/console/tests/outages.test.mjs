// The page tells the truth about the host and the session, and goes on after an outage.
import assert from "node:assert/strict";
import { it } from "node:test";

import { Host } from "../../../tests/interop/support/host.mjs";
import { awaitGate } from "../../../tests/interop/support/workspace.mjs";
import { busyHost, openGate } from "./support/hosts.mjs";
import { Tab } from "./support/tab.mjs";

const patience = { timeout: 120_000 };
const outages = {
  "the network is cut": async (test, host, tab) => {
    await tab.page.context().setOffline(true);
    return () => tab.page.context().setOffline(false);
  },
  "the host is restarted": async (test, host) => {
    const restart = await host.crash();
    return async () => {
      const successor = await restart();
      test.after(() => successor.stop());
    };
  },
  "the host is stopped": async (test, host) => {
    process.kill(host.pid, "SIGSTOP");
    return () => process.kill(host.pid, "SIGCONT");
  },
};

for (const [name, begin] of Object.entries(outages)) {
  it(`when ${name} the page says so, and the log goes on afterwards`, patience, async (test) => {
    const host = await Host.forTest(test, { alice: "" });
    const { job_id } = await host.call("alice", "job_start", { command: `echo before; ${awaitGate}; echo after` });
    const tab = await Tab.asAdmin(test, host, `job/alice/${job_id}`);
    await tab.shows(".log", "before");

    const end = await begin(test, host, tab);
    await tab.shows(".status", "does not answer");
    await tab.shows(".extent", "Trying again");
    openGate(host, "alice");
    await end();

    await tab.shows(".log", "after");
    await tab.shows(".status", "ready");
    await tab.shows("dd", "completed");
    assert.equal(await tab.page.locator(".log").textContent(), "before\nafter\n");
  });
}

it("a token that is not an admin's leaves the form, however long it is", patience, async (test) => {
  const host = await Host.forTest(test, { alice: "" });
  const tab = await Tab.open(test, `${host.origin}/console`);
  for (const token of ["x".repeat(20_000), host.tokenOf("alice"), "ключ"]) {
    await tab.signIn(token);
    await tab.shows("[role=alert]", "not a valid admin token");
    await tab.page.reload();
  }
  await tab.signIn(` ${host.tokenOf("--admin")} `);
  await tab.shows(".status", "ready");
});

it("signing out leaves nothing in the page or in the browser's other tabs", patience, async (test) => {
  const { host, job_id } = await busyHost(test);
  const tab = await Tab.asAdmin(test, host, "jobs");
  await tab.shows("main", job_id);
  const other = new Tab(await tab.page.context().newPage());
  await other.page.goto(`${host.origin}/console#/job/alice/${job_id}`);
  await other.shows(".log", "bold");

  await tab.press("Sign out");

  for (const { page } of [tab, other]) {
    await page.getByLabel("Admin token").waitFor();
    assert.doesNotMatch(await page.content(), /alice|job_|bold/);
    assert.equal(await page.evaluate(() => sessionStorage.length + localStorage.length), 0);
  }
});

// Lists are filtered and paged by the host, and keep still under the user's hand.
import assert from "node:assert/strict";
import { it } from "node:test";

import { Host } from "../../../tests/interop/support/host.mjs";
import { finishJob } from "./support/hosts.mjs";
import { Tab } from "./support/tab.mjs";

const patience = { timeout: 180_000 };

/** The text of every row, on every page. */
async function allRows(tab) {
  const texts = [];
  for (let number = 2; ; number++) {
    await tab.rows.first().waitFor();
    texts.push(...(await tab.rows.allTextContents()));
    const next = tab.page.getByRole("button", { name: "Next page", disabled: false });
    if ((await next.count()) === 0) return texts;
    await next.click();
    await tab.shows(".bar", `Page ${number}`);
  }
}

it("jobs are found by tenant, state, name and id behind 200 newer ones", patience, async (test) => {
  const host = await Host.forTest(test, { quiet: "jobs.max_running = 1", loud: "jobs.max_running = 1" });
  const old = [];
  for (let number = 0; number < 5; number++) old.push(await finishJob(host, "quiet", { command: "true", name: `Early-${number}` }));
  const start = async (tenant) => (await host.call(tenant, "job_start", { command: "sleep 300" })).job_id;
  const [running, queued] = [await start("quiet"), await start("quiet")];
  const newer = [];
  for (let number = 0; number < 200; number++) newer.push(await start("loud"));
  const tab = await Tab.asAdmin(test, host, "jobs");
  const idsShown = async () => (await allRows(tab)).map((text) => [...old, running, queued, ...newer].find((id) => text.includes(id)));

  assert.deepEqual(await idsShown(), [...old, running, queued, ...newer].toReversed());
  await tab.page.getByLabel("Tenant").fill("quiet");
  assert.deepEqual(await idsShown(), [...old, running, queued].toReversed());
  for (const [route, wanted] of [["text=early-3", old[3]], [`text=${old[1]}`, old[1]], ["tenant=quiet&state=running", running], ["tenant=quiet&state=queued", queued]]) {
    await tab.visit(`jobs?${route}`);
    await tab.shows(".rows", wanted);
    assert.deepEqual(await idsShown(), [wanted]);
  }
  await tab.press(`Cancel ${queued}`);
  await tab.press("End the job");
  await tab.dialog.waitFor({ state: "detached" });
  assert.equal((await host.call("quiet", "job_status", { job_id: queued })).state, "cancelled");
  for (const job_id of newer.toReversed()) await host.call("loud", "job_cancel", { job_id });
});

it("the audit trail is paged to its first event, and filtered", patience, async (test) => {
  const host = await Host.forTest(test, { alice: "" });
  for (let number = 0; number < 60; number++) host.run("token", "create", "alice", "--name", `label-${number}.`);
  const tab = await Tab.asAdmin(test, host, "audit");

  const numbers = (await allRows(tab)).map((text) => Number(text.match(/#(\d+),/)[1]));
  assert.ok(numbers.length > 60);
  assert.deepEqual(numbers, numbers.map((_, index) => numbers.length - index));
  await tab.page.getByLabel("Who, what, target or outcome").fill("LABEL-2.");
  assert.equal((await allRows(tab)).length, 1);
});

it("a new job moves nothing under the pointer, and takes neither focus nor selection", patience, async (test) => {
  const host = await Host.forTest(test, { alice: "", bob: "" });
  const { job_id } = await host.call("alice", "job_start", { command: "sleep 301", name: "alice's server" });
  const tab = await Tab.asAdmin(test, host, "jobs");
  const cancel = tab.page.getByRole("button", { name: `Cancel ${job_id}` });
  await cancel.focus();
  await tab.page.locator(".command").evaluate((command) => getSelection().selectAllChildren(command));
  const { x, y } = await cancel.boundingBox();
  await tab.page.mouse.move(x + 5, y + 5);

  const other = await host.call("bob", "job_start", { command: "sleep 302" });
  await tab.shows("button", "Show what is new");
  assert.deepEqual(await tab.page.evaluate(() => [document.activeElement.ariaLabel, getSelection().toString().trim()]), [`Cancel ${job_id}`, "sleep 301"]);
  await tab.page.mouse.click(x + 5, y + 5);
  const question = new RegExp(`${job_id}.*alice's server.*alice.*sleep 301`);
  await tab.shows("dialog", question);

  await tab.page.context().setOffline(true);
  await tab.press("End the job");
  await tab.shows("dialog [role=alert]", "does not answer");
  await tab.shows("dialog", question);
  await tab.page.context().setOffline(false);
  await tab.press("End the job");
  await tab.shows(".rows", "cancelled");
  assert.equal((await host.call("bob", "job_status", { job_id: other.job_id })).state, "running");
});

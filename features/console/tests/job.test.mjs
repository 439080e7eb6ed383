// A job's page: its log, its screen, and its command as it runs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { it } from "node:test";

import { seq } from "../../../tests/interop/support/expect.mjs";
import { Host } from "../../../tests/interop/support/host.mjs";
import { awaitGate } from "../../../tests/interop/support/workspace.mjs";
import { finishJob, openGate } from "./support/hosts.mjs";
import { Tab } from "./support/tab.mjs";

const patience = { timeout: 120_000 };

it("a burst of 20,000 lines is shown whole", patience, async (test) => {
  const host = await Host.forTest(test, { alice: "" });
  const { job_id } = await host.call("alice", "job_start", { command: `echo ready; ${awaitGate}; seq 20000` });
  const tab = await Tab.asAdmin(test, host, `job/alice/${job_id}`);
  await tab.shows(".log", "ready");

  openGate(host, "alice");

  await tab.shows(".log", "19999 20000");
  assert.equal(await tab.page.locator(".log").textContent(), `ready\n${seq(20_000)}`);
  await tab.shows(".extent", "All that is kept is shown.");
});

it("a long log says what it leaves out, and is paged, searched and downloaded", patience, async (test) => {
  const host = await Host.forTest(test, { alice: "" });
  const whole = seq(300_000);
  const id = await finishJob(host, "alice", { command: "seq 300000" });
  const tab = await Tab.asAdmin(test, host, `job/alice/${id}`);
  const shown = () => tab.page.locator(".log").textContent();
  const changedBy = async (name) => {
    const before = await tab.page.locator(".extent").textContent();
    await tab.press(name);
    await tab.page.locator(".extent", { hasNotText: before }).waitFor();
    return shown();
  };

  await tab.shows(".log", "300000");
  const end = await shown();
  await tab.shows(".extent", `Not shown: ${(whole.length - end.length).toLocaleString("en-US")} earlier bytes.`);
  const more = await changedBy("Earlier");
  assert.ok(more.length > end.length && whole.endsWith(`\n${more}`));
  const start = await changedBy("Start");
  const further = await changedBy("Later");
  assert.ok(further.length > start.length && whole.startsWith(further) && further.endsWith("\n"));

  await tab.page.getByLabel("Search the whole log").fill("123456");
  await tab.press("Search");
  await tab.press("123456");
  await tab.shows(".log mark", "123456");
  assert.ok(whole.includes(`\n${await shown()}`));

  const [download] = await Promise.all([tab.page.waitForEvent("download"), tab.press("Download")]);
  assert.equal(readFileSync(await download.path(), "utf8"), whole);
  assert.equal((await fetch(download.url())).status, 404, "a download's address works once");
});

it("a terminal job shows its screen, and a failed one its reason", patience, async (test) => {
  const host = await Host.forTest(test, { alice: "" });
  const { job_id } = await host.call("alice", "job_start", { command: String.raw`printf 'old\033[2J\033[3;5Hmiddle'; sleep 300`, interactive: true });
  const tab = await Tab.asAdmin(test, host, `job/alice/${job_id}`);
  await tab.shows(".screen", "middle");
  assert.equal((await tab.page.locator(".screen").textContent()).trimEnd(), "\n\n    middle");

  const late = await finishJob(host, "alice", { command: "sleep 300", timeout_ms: 100 });
  await tab.visit(`job/alice/${late}`);
  await tab.shows("dd", (await host.call("alice", "job_status", { job_id: late })).reason);
  await tab.visit("job/alice/job_none");
  await tab.shows("[role=alert]", "There is no such job");
});

it("a command's lines stay apart, and nothing in a name turns it around", patience, async (test) => {
  const host = await Host.forTest(test, { alice: "" });
  const { job_id } = await host.call("alice", "job_start", { command: "echo a # note\nsleep 300 # \u202Eb\rc", name: "report\u202E" });
  const tab = await Tab.asAdmin(test, host, "jobs");
  await tab.press(`Cancel ${job_id}`);

  for (const place of [tab.rows, tab.dialog]) {
    const lines = place.locator(".lines > div");
    assert.deepEqual(await lines.allTextContents(), ["echo a # note\n", "sleep 300 # U+202EbU+000Dc"]);
    const [first, second] = [await lines.first().boundingBox(), await lines.last().boundingBox()];
    assert.ok(second.y >= first.y + first.height - 1);
    assert.match(await place.textContent(), /reportU\+202E/);
  }
  assert.doesNotMatch(await tab.page.content(), /\u202E/);
});

it("on a phone all of a command can be read, and times name their zone", patience, async (test) => {
  const host = await Host.forTest(test, { alice: "" });
  const command = `echo ${"long-".repeat(120)}end`;
  const id = await finishJob(host, "alice", { command });
  const tab = await Tab.asAdmin(test, host, "jobs", { viewport: { width: 390, height: 800 }, timezoneId: "Asia/Tokyo" });

  await tab.page.getByRole("button", { name: /^Show \d+ more characters/ }).click();

  const lines = tab.page.locator(".lines");
  assert.equal(await lines.textContent(), command);
  assert.ok(await lines.evaluate((box) => box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight && box.getBoundingClientRect().right <= innerWidth));
  const hour = (new Date((await host.call("alice", "job_status", { job_id: id })).created_at).getUTCHours() + 9) % 12 || 12;
  await tab.shows("time", new RegExp(`${hour}:\\d\\d:\\d\\d\\s[AP]M GMT\\+9$`));
});

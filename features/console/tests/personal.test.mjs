// `bulkhead console`, beside an agent on stdio.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { userInfo } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { it } from "node:test";

import { clientKinds } from "../../../tests/interop/support/clients.mjs";
import { program } from "../../../tests/interop/support/host.mjs";
import { Workspace } from "../../../tests/interop/support/workspace.mjs";
import { Tab } from "./support/tab.mjs";

const patience = { timeout: 120_000 };

async function agentAndConsole(test) {
  const workspace = new Workspace(clientKinds[0]);
  const agent = await workspace.serve();
  await agent.call("fs_write", { path: "notes.txt", text: "first\n" });
  const flags = ["--config", join(workspace.env.HOME, "config.toml"), "--state-dir", workspace.stateDir];
  const child = spawn(program, ["console", "--json", ...flags], { cwd: workspace.root, env: workspace.env, stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(child, "close");
  test.after(async () => {
    child.kill("SIGINT");
    assert.deepEqual(await ended, [0, null]);
    await workspace.remove();
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const nextLink = async () => JSON.parse((await lines.next()).value).url;
  return { workspace, agent, nextLink };
}

async function listener(test) {
  const server = createServer((_, response) => response.end("reached")).listen(0, "127.0.0.1");
  await once(server, "listening");
  test.after(() => server.close());
  return server.address().port;
}

it("a link signs in once, and signing out ends its session", patience, async (test) => {
  const { nextLink } = await agentAndConsole(test);
  const link = await nextLink();
  const { origin, hostname } = new URL(link);
  const statusWith = async (token, more) => (await fetch(`${origin}/console/state`, { headers: { Authorization: `Bearer ${token}`, ...more } })).status;
  assert.equal(hostname, "127.0.0.1");

  const tab = await Tab.open(test, link);
  await tab.shows(".rows", "notes.txt");
  assert.doesNotMatch(tab.page.url(), /key=/);
  const second = await Tab.open(test, link);
  await second.shows("[role=alert]", "This link has been used");
  await second.page.goto(await nextLink());
  await second.shows(".rows", "notes.txt");

  const token = await tab.page.evaluate(() => sessionStorage.getItem("token"));
  assert.deepEqual([await statusWith(token), await statusWith("guess"), await statusWith(token, { Origin: "http://localhost:5173" })], [200, 401, 403]);
  await Promise.all([tab.page.waitForResponse("**/session"), tab.press("Sign out")]);
  assert.equal(await statusWith(token), 401);
});

it("a command does not reach the console, though its port of localhost is allowed", patience, async (test) => {
  const { workspace, agent, nextLink } = await agentAndConsole(test);
  const [{ port }, otherPort] = [new URL(await nextLink()), await listener(test)];
  for (const each of [port, otherPort]) workspace.run("allow", `localhost:${each}`);
  const fetched = async (address) => (await agent.client.callTool({ name: "shell_run", arguments: { command: `curl -s ${address}/console` } })).content[0].text;

  assert.match(await fetched(`localhost:${otherPort}`), /reached/);
  for (const name of ["localhost", "127.0.0.1", "0.0.0.0", "[::ffff:127.0.0.1]"]) assert.doesNotMatch(await fetched(`${name}:${port}`), /<html/, name);
  assert.match(await (await fetch(`http://127.0.0.1:${port}/console`)).text(), /<html/);
});

it("the timeline shows what a command did, and undoes it after a preview", patience, async (test) => {
  const { workspace, agent, nextLink } = await agentAndConsole(test);
  const notes = () => readFileSync(join(workspace.root, "notes.txt"), "utf8");
  await agent.call("job_start", { command: "echo built; echo 1 >out.txt", name: "build", wait_ms: 30_000 });
  await agent.client.callTool({ name: "shell_run", arguments: { command: "echo second >notes.txt; echo rewritten; curl -s http://refused.test; exit 3" } });
  const tab = await Tab.open(test, await nextLink());
  await tab.shows(".rows", /exit 3.*1 refusal.*echo second.*build.*out\.txt.*fs_write/);

  const newest = tab.rows.first();
  for (const row of [newest, tab.rows.nth(1)]) await row.getByText("Output and diff").click();
  await tab.shows(".rows > li", /Refused.*refused\.test.*rewritten.*-first.*\+second/s);
  await tab.shows(".box", /^built/);
  await tab.assertUsable("timeline");

  await newest.getByRole("button", { name: /^Undo/ }).click();
  await tab.shows("dialog [role=status]", "notes.txt");
  await tab.assertUsable("undo");
  assert.equal(notes(), "second\n");
  await tab.page.getByLabel("Also undo all later changes").check();
  await tab.shows("dialog [role=status]", "Dry run");
  await agent.call("fs_write", { path: "later.txt", text: "" });
  await tab.press("Undo it");
  await tab.shows("dialog", /later\.txt.*Nothing was undone/s);
  assert.equal(notes(), "second\n");
  await tab.press("Undo it");
  await tab.press("Close");
  assert.equal(notes(), "first\n");
  await tab.visit("audit");
  await tab.shows(".rows", new RegExp(`fs_undo.*by ${userInfo().username}`));
});

it("a host, a path and a command outside are allowed or refused, and grants revoked", patience, async (test) => {
  const { workspace, agent, nextLink } = await agentAndConsole(test);
  const data = join(workspace.env.HOME, "data");
  mkdirSync(data);
  writeFileSync(join(data, "table"), "figures");
  const port = await listener(test);
  const run = async (command, more) => (await agent.client.callTool({ name: "shell_run", arguments: { command, ...more } })).content[0].text;
  const reach = () => run(`curl -s 127.0.0.1:${port}`);
  const read = () => run(`cat ${data}/table`);
  const leave = () => run("echo fine # harmless\necho \u202Eout $((6*7))", { unsandboxed: true });
  for (const attempt of [reach, read, leave, () => run("curl -s http://refused.test")]) assert.doesNotMatch(await attempt(), /reached|figures|42\n/);
  const tab = await Tab.open(test, await nextLink());
  const choose = async (name, verb) => {
    await tab.page.getByRole("button", { name }).click();
    await tab.press(verb);
    await tab.dialog.waitFor({ state: "detached" });
  };
  await tab.page.getByRole("link", { name: "Permissions: 4 waiting" }).click();
  await tab.shows(".rows", "refused.test");
  await tab.assertUsable("permissions");

  await tab.page.getByRole("button", { name: /^Allow req_/ }).click();
  assert.match(await tab.dialog.locator(".lines").textContent(), /# harmless\n.*echo \\xe2\\x80\\xaeout/);
  await tab.assertUsable("outside");
  await tab.press("Allow it");
  await tab.press("Close");
  assert.match(await leave(), /out 42/);
  await choose(`Allow localhost:${port}`, "Allow it");
  assert.match(await reach(), /reached/);
  await choose(`Allow ${data}`, "Allow it");
  assert.match(await read(), /figures/);
  await choose("Refuse refused.test", "Refuse it");
  await tab.page.getByRole("link", { name: "Permissions", exact: true }).waitFor();

  await leave();
  await tab.page.reload();
  await tab.page.getByRole("button", { name: /^Allow req_/ }).click();
  await tab.press("Allow it");
  await tab.press("Close");
  await choose(/^Revoke req_/, "Revoke it");
  await choose(`Revoke localhost:${port}`, "Revoke it");
  await choose(`Revoke ${data}`, "Revoke it");
  for (const attempt of [reach, read, leave]) assert.doesNotMatch(await attempt(), /reached|figures|42\n/);
});

it("short calls that failed, were refused or ran outside are on the timeline", patience, async (test) => {
  const { workspace, agent, nextLink } = await agentAndConsole(test);
  const call = (name, given) => agent.client.callTool({ name, arguments: given });
  const outside = { command: "echo left", unsandboxed: true };
  const wanted = join(workspace.env.HOME, "wanted.txt");
  writeFileSync(wanted, "figures");
  await call("shell_run", { command: "echo unremarkable" });
  await call("shell_run", { command: "echo boom >&2; exit 3" });
  await call("fs_read", { path: wanted });
  workspace.run("allow", "--once", JSON.stringify(await call("shell_run", outside)).match(/req_\w+/)[0]);
  await call("shell_run", outside);
  const tab = await Tab.open(test, await nextLink());

  await tab.shows(".rows", /outside the sandbox.*echo left.*file tool.*wanted\.txt.*exit 3.*echo boom.*Outputboom.*fs_write/s);
  assert.equal(await tab.rows.count(), 4);
  await tab.page.getByRole("link", { name: "Permissions: 1 waiting" }).click();
  await tab.press(`Allow ${wanted}`);
  await tab.press("Allow it");
  await tab.dialog.waitFor({ state: "detached" });
  assert.match((await agent.call("fs_read", { path: wanted })).text, /figures/);
});

it("what does not conflict is undone by itself, and a dialog does not follow to another view", patience, async (test) => {
  const { workspace, agent, nextLink } = await agentAndConsole(test);
  await agent.call("shell_run", { command: "echo agent | tee mine theirs" });
  workspace.write({ mine: "edited\n" });
  const tab = await Tab.open(test, await nextLink());
  await tab.rows.first().getByRole("button", { name: /^Undo/ }).click();
  await tab.shows("dialog", "later work on these would be lost: mine");

  await tab.dialog.getByText("Undo only some of it").click();
  await tab.dialog.getByLabel("theirs").check();
  await tab.press("Undo it");
  await tab.shows("dialog", "Undid part of");

  assert.deepEqual([workspace.has("mine"), workspace.has("theirs")], [true, false]);
  await tab.visit("jobs");
  await tab.dialog.waitFor({ state: "detached" });
});

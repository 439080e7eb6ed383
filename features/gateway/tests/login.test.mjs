// `mcp login`, against oidc-provider and in Chromium.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { fileURLToPath } from "node:url";

import { launchBrowser } from "../../../tests/interop/support/browser.mjs";
import { User } from "./support/user.mjs";

async function protectedServer(test) {
  const child = spawn(process.env.NEW_NODE, [fileURLToPath(new URL("support/protected-server.mjs", import.meta.url))], { stdio: ["ignore", "pipe", "ignore"] });
  test.after(() => child.kill("SIGKILL") && once(child, "close"));
  let printed = "";
  while (!/^http.*\n/m.test(printed)) printed += await once(child.stdout, "data");
  const [url] = printed.match(/^http.*/m);
  return { url, control: async (action = "") => (await fetch(new URL(`/control?do=${action}`, url))).json() };
}

/** Runs the command, and does in the browser what `act` does. */
async function logIn(browser, user, words, act) {
  const page = await browser.newPage();
  await page.route((url) => url.hostname !== "127.0.0.1", (route) => route.abort());
  let acted;
  const result = await user.mcp(["login", ...words], (said) => {
    const [url] = said.match(/http\S+/) ?? [];
    if (url) acted = page.goto(url).then(() => act(page, new URL(url)));
  });
  await acted;
  return result;
}

const as = (name) => async (page) => {
  await page.locator("[name=login]").fill(name);
  await page.locator("[name=password]").fill("any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
  await page.getByText("go back to the terminal").waitFor();
};

it("a login is made with PKCE, renewed once for all servers, and made again when it has ended", { timeout: 300_000 }, async (test) => {
  const [{ url, control }, browser, user] = [await protectedServer(test), await launchBrowser(test), new User(test, { SECRET: "a secret+of/the client" })];
  assert.match((await user.mcp(["add", "notes", url])).error.message, /bulkhead mcp login notes/);

  const first = await logIn(browser, user, ["notes", url], async (page, asked) => {
    assert.equal(asked.searchParams.get("code_challenge_method"), "S256");
    assert.equal((await fetch(`${asked.searchParams.get("redirect_uri")}?code=forged&state=guessed`)).status, 404);
    await as("first")(page);
  });

  assert.equal(first.status, 0, first.said);
  assert.equal(statSync(join(user.home, ".local/state/bulkhead/servers/notes/login")).mode & 0o777, 0o600);
  await user.approve("add", "notes", url);
  const servers = [await user.connect(), await user.connect()];
  const askAll = () => Promise.all(servers.flatMap(({ call }) => [call("notes__whoami"), call("notes__whoami")]));
  assert.deepEqual(new Set(await askAll()), new Set(["first with [redacted]"]));
  for (let round = 0; round < 2; round++) {
    await control("expire");
    assert.deepEqual(new Set(await askAll()), new Set(["first with [redacted]"]));
  }
  assert.deepEqual(await control(), ["authorization_code", "refresh_token", "refresh_token"]);

  await control("revoke");
  assert.match(await servers[0].call("notes__whoami"), /bulkhead mcp login notes/);
  const refused = await logIn(browser, user, ["notes"], (page) => page.getByRole("link", { name: "Cancel" }).click());
  assert.match(refused.error.message, /access_denied/);
  await logIn(browser, user, ["notes", "--client-id", "by-hand", "--client-secret", "env:SECRET"], as("second"));
  assert.equal(await servers[0].call("notes__whoami"), "second with [redacted]");

  // That URL would take the token, but it is not the one that the user has logged in to.
  assert.match((await user.mcp(["update", "notes", "--source", `${url}?other`])).error.message, /mcp login notes/);
});

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

import { launchBrowser } from "../../../../tests/interop/support/browser.mjs";

const axeSource = readFileSync(createRequire(import.meta.url).resolve("axe-core"), "utf8");

/** The console in Chromium. Its test fails if the script throws, or asks any other server for anything. */
export class Tab {
  /**
   * @param {import("node:test").TestContext} test
   * @param {string} url
   * @param {import("playwright-core").BrowserContextOptions} [options]
   */
  static async open(test, url, options = {}) {
    const context = await (await launchBrowser(test)).newContext({ viewport: { width: 1280, height: 900 }, locale: "en-US", ...options });
    const tab = new Tab(await context.newPage());
    const faults = [];
    tab.page.on("pageerror", (error) => faults.push(error.message));
    tab.page.on("console", (line) => line.type() === "error" && !line.text().startsWith("Failed to load resource") && faults.push(line.text()));
    tab.page.on("request", (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
    test.after(() => assert.deepEqual(faults, []));
    await tab.page.goto(url);
    return tab;
  }

  /**
   * @param {import("node:test").TestContext} test
   * @param {import("../../../../tests/interop/support/host.mjs").Host} host
   * @param {string} [route]
   * @param {import("playwright-core").BrowserContextOptions} [options]
   */
  static async asAdmin(test, host, route = "", options = {}) {
    const tab = await Tab.open(test, `${host.origin}/console#/${route}`, options);
    await tab.signIn(host.tokenOf("--admin"));
    await tab.shows(".status", "ready");
    return tab;
  }

  /** @param {import("playwright-core").Page} page */
  constructor(page) {
    this.page = page;
    this.dialog = page.getByRole("dialog");
    this.rows = page.locator(".rows > li");
  }

  /** @param {string} token */
  async signIn(token) {
    await this.page.getByLabel("Admin token").fill(token);
    await this.press("Sign in");
  }

  /** @param {string} route */
  visit(route) {
    return this.page.evaluate((hash) => (location.hash = hash), `#/${route}`);
  }

  /** @param {string} name */
  press(name) {
    return this.page.getByRole("button", { name, exact: true }).click();
  }

  /**
   * @param {string} selector
   * @param {string | RegExp} text
   */
  async shows(selector, text) {
    await this.page.locator(selector, { hasText: text }).first().waitFor().catch(async (error) => {
      throw new Error(`${error.message}\nThe page shows:\n${(await this.page.locator("body").innerText()).slice(0, 3000)}`);
    });
  }

  /** Waits until the page has asked for that topic twice, so that one answer has been drawn. @param {string} topic */
  async refreshes(topic) {
    for (let times = 0; times < 2; times++) await this.page.waitForResponse(`**/console/api/${topic}`);
  }

  /**
   * It passes axe's checks and needs no scrolling sideways. With SCREENSHOTS=FOLDER it leaves a picture.
   * @param {string} name
   */
  async assertUsable(name) {
    if (process.env.SCREENSHOTS) await this.page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true });
    await this.page.evaluate(axeSource);
    const { violations } = await this.page.evaluate(() => globalThis.axe.run());
    assert.deepEqual(violations.flatMap(({ id, nodes }) => nodes.map((node) => `${name}: ${id}: ${node.html} ${node.failureSummary}`)), []);
    assert.ok(await this.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is too wide`);
  }
}

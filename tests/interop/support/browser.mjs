import { execFileSync } from "node:child_process";

import { chromium } from "playwright-core";

/**
 * The Chromium of PATH, which ends with the test.
 * @param {import("node:test").TestContext} test
 */
export async function launchBrowser(test) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
  test.after(() => browser.close());
  return browser;
}

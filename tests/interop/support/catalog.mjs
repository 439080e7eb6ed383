import { execFileSync } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const executionOn = "governance.external_mcp_execution_enabled = true";
export const fixtures = fileURLToPath(new URL("../../fixtures", import.meta.url));

/**
 * Copies an installed npm package and all that it depends on into a folder of its own.
 * @param {string} name
 * @param {string} folder
 */
export function packageOf(name, folder) {
  const tests = fileURLToPath(new URL("../..", import.meta.url));
  const found = JSON.parse(execFileSync("npm", ["query", `#${name}, #${name} *`], { cwd: tests, maxBuffer: 2 ** 26 }));
  for (const { location } of found) cpSync(join(tests, location), join(folder, location), { recursive: true, verbatimSymlinks: true });
  return folder;
}

/**
 * The steps of docs/gateway.md, from asking for a manifest to an enabled revision. Returns its id.
 * @param {(...words: string[]) => string} run Runs a subcommand.
 * @param {string} folder For its files.
 * @param {string[]} source What follows `mcp manifest`.
 * @param {string} policy
 */
export function admit(run, folder, source, policy) {
  const [manifestFile, policyFile] = ["manifest.json", "policy.toml"].map((name) => join(folder, name));
  writeFileSync(manifestFile, run("mcp", "manifest", ...source));
  writeFileSync(policyFile, policy);
  const id = JSON.parse(run("mcp", "discover", manifestFile, "--json")).revision_id;
  run("mcp", "validate", id);
  for (const step of [["approve", id], ["policy", id, policyFile]]) {
    let wanted;
    try {
      run("mcp", ...step, "--json");
    } catch (refusal) {
      wanted = JSON.parse(refusal.stdout).approval;
    }
    const approval = run("approval", "issue", "--action", wanted.action, "--target", id, "--hash", wanted.hash, "--reason", "reviewed");
    run("mcp", ...step, "--approval-id", approval.trim());
  }
  run("mcp", "transition", id, "--state", "enable", "--reason", "wanted");
  return id;
}

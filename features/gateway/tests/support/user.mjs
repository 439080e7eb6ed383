// One person with a home folder of their own, at a terminal or through an official client.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { clientKinds } from "../../../../tests/interop/support/clients.mjs";
import { program } from "../../../../tests/interop/support/host.mjs";

export class User {
  home = mkdtempSync(join(tmpdir(), "bulkhead-user-"));
  root = join(this.home, "root");
  #clients = [];

  constructor(test, env = {}) {
    mkdirSync(this.root);
    this.env = { HOME: this.home, PATH: "/usr/local/bin:/usr/bin:/bin", ...env };
    test.after(async () => {
      for (const client of this.#clients) await client.close();
      rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
    });
  }

  /** Runs `bulkhead mcp`. `onStderr` hears what it says meanwhile. */
  mcp([verb, ...words], onStderr = () => {}) {
    return new Promise((resolve) => {
      const child = execFile(program, ["mcp", verb, "--json", ...words], { cwd: this.root, env: this.env }, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, said: stdout + stderr, ...JSON.parse(stdout || "{}") }),
      );
      child.stdin.end();
      child.stderr.on("data", onStderr);
    });
  }

  /** With the hash of the review that it prints first. */
  async approve(verb, ...words) {
    const review = await this.mcp([verb, ...words]);
    assert.ok(review.hash, review.said);
    const done = await this.mcp([verb, "--approve", review.hash, ...words]);
    assert.equal(done.status, 0, done.said);
    return done;
  }

  /** Starts a server, as a client whose PATH has none of the user's own folders would. */
  async connect(prepare = () => {}, kind = clientKinds[0]) {
    const client = kind.newClient();
    prepare(client);
    await client.connect(kind.newTransport({ command: program, args: ["serve"], cwd: this.root, env: { ...this.env, PATH: "/usr/bin:/bin" }, stderr: "ignore" }));
    this.#clients.push(client);
    await client.listTools();
    const call = async (name, given = {}) => (await kind.callTool(client, { name, arguments: given })).content.map(({ text }) => text).join("\n");
    return { client, call };
  }
}

// Real packages, each added by one command with the real installers.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { it } from "node:test";

import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { npmRegistry, pythonIndex } from "./support/registries.mjs";
import { User } from "./support/user.mjs";

const patient = { timeout: 300_000 };

async function npmUser(test, env) {
  const user = new User(test, env);
  writeFileSync(join(user.home, ".npmrc"), `registry=${await npmRegistry(test)}\n`);
  return user;
}

it("server-memory remembers over a restart, on a Node from outside the system's folders", patient, async (test) => {
  const user = await npmUser(test, { PATH: `${dirname(process.env.NEW_NODE)}:/usr/bin:/bin` });
  await user.approve("add", "memory", "npm:@modelcontextprotocol/server-memory");
  const first = await user.connect();

  await first.call("memory__create_entities", { entities: [{ name: "Oslo", entityType: "city", observations: ["cold"] }] });
  await first.client.close();

  assert.match(await (await user.connect()).call("memory__read_graph"), /Oslo/);
  assert.equal((await user.mcp(["show", "memory"])).state, "enabled");
  assert.equal((await user.mcp(["update", "memory"])).status, 0);
  assert.match((await user.mcp(["add", "none", "npm:no-such-package"])).error.message, /npm could not install it[^]*404/);
});

it("server-filesystem is imported, and server-everything asks the user", patient, async (test) => {
  const user = await npmUser(test);
  mkdirSync(join(user.root, "notes"));
  const files = { command: "npx", args: ["-y", "@modelcontextprotocol/server-filesystem@latest", "./notes"] };
  writeFileSync(join(user.root, ".mcp.json"), JSON.stringify({ mcpServers: { files } }));
  await user.approve("import", "claude-code");
  await user.approve("add", "all", "npm:@modelcontextprotocol/server-everything@2026.8.31");
  const questions = [];
  const { call } = await user.connect((client) => {
    client.registerCapabilities({ elicitation: {} });
    client.setRequestHandler(ElicitRequestSchema, ({ params }) => questions.push(params.message) && { action: "accept", content: { name: "Tester" } });
  });

  await call("files__write_file", { path: join(user.root, "notes/a"), content: "kept" });

  assert.equal(readFileSync(join(user.root, "notes/a"), "utf8"), "kept");
  assert.match(await call("all__trigger-elicitation-request"), /Tester/);
  assert.match(questions[0], /^The outside server "all" asks: /);
});

for (const installer of ["pip", "uv"]) {
  it(`a package of PyPI is added and updated, with ${installer}`, patient, async (test) => {
    const index = await pythonIndex(test);
    const user = new User(test, { PIP_INDEX_URL: index, UV_DEFAULT_INDEX: index });
    const programs = join(user.home, ".local/bin");
    mkdirSync(programs, { recursive: true });
    symlinkSync(join(process.env.TOOLCHAIN_HOME, "miniforge/bin/uv"), join(programs, "uv"));
    user.env.PATH = `${installer === "pip" ? dirname(process.env.SDK_PYTHON) : programs}:/usr/bin:/bin`;

    await user.approve("add", "tiny", "pypi:Tiny_Server@1.0", "--", "--flag", "a b");

    const { call } = await user.connect();
    assert.equal(await call("tiny__version"), "1.0 --flag a b");
    assert.equal((await user.approve("update", "tiny")).version, "2.0");
    assert.equal(await call("tiny__version"), "2.0 --flag a b");
  });
}

// Real toolchains and a browser in the default sandbox, and the official clients asking their user.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, describe, it } from "node:test";

import { Client as StatelessClient } from "@modelcontextprotocol/client";
import { Client as HandshakeClient } from "@modelcontextprotocol/sdk/client/index.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { clientKinds } from "./support/clients.mjs";
import { Desk } from "./support/desk.mjs";
import { program } from "./support/host.mjs";

const home = process.env.TOOLCHAIN_HOME;
const conda = join(home, "miniforge");

/** Each gives a prefix for a command line. None has a network. */
const machines = {
  namespaces: ["unshare", "-Urn"],
  landlock: ["unshare", "-Urn", "sh", "-ec", 'ip link set lo up; echo 0 > /proc/sys/user/max_user_namespaces; exec "$0" "$@"'],
};

function run(desk, machine, env, command, callsHome = false) {
  const [first, ...rest] = [...machine, program, "call", "shell_run", `command=set -e; ${command}`, "timeout_ms=30000", "--json", ...desk.flags];
  const result = JSON.parse(execFileSync(first, rest, { cwd: desk.root, env, encoding: "utf8" }));
  assert.equal(result.exit_code, 0, JSON.stringify(result));
  assert.deepEqual((result.blocked ?? []).filter(({ kind }) => !(callsHome && kind === "host")), []);
  return result.stdout;
}

function write(desk, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(desk.root, name)), { recursive: true });
    writeFileSync(join(desk.root, name), text);
  }
}

for (const [kind, machine] of Object.entries(machines)) {
  describe(`toolchains in the home folder, under ${kind}`, () => {
    rmSync(join(home, ".local"), { recursive: true, force: true });
    mkdirSync(join(home, ".local/bin"), { recursive: true });
    symlinkSync(join(conda, "bin/uv"), join(home, ".local/bin/uv"));
    const inHome = (desk, folders, command) =>
      run(desk, machine, { HOME: home, PATH: `${folders.map((each) => join(home, each)).join(":")}:/usr/sbin:/usr/bin:/bin` }, command);
    after(() => assert.deepEqual(readdirSync(home).sort(), [".cargo", ".local", ".nvm", ".pyenv", ".rustup", "done", "miniforge"]));

    it("conda's Python runs", (test) => {
      const printed = inHome(new Desk(test), ["miniforge/bin"], "python3 -c 'import sys, sqlite3; print(sys.prefix)'; echo $BULKHEAD_SANDBOX ~");
      assert.equal(printed, `${conda}\n${kind} ${home}\n`);
    });

    it("Go builds, and its cache lasts", (test) => {
      const desk = new Desk(test);
      write(desk, { "go.mod": "module m\n", "m.go": "package main\nfunc main() { println(6 * 7) }\n" });
      assert.equal(inHome(desk, ["miniforge/bin"], "go build; ./m 2>&1"), "42\n");
      assert.equal(inHome(desk, ["miniforge/bin"], "go build -v 2>&1"), "");
    });

    it("what a static Go program changes is reported and undone", (test) => {
      const desk = new Desk(test);
      const source = 'package main\nimport "os"\nfunc main() { os.RemoveAll("d"); os.WriteFile("f", nil, 0o644) }\n';
      write(desk, { "go.mod": "module m\n", "m.go": source, "d/e": "1", f: "2" });
      assert.match(inHome(desk, ["miniforge/bin"], "CGO_ENABLED=0 go build; readelf -d m"), /no dynamic section/);
      inHome(desk, [], "./m");
      const undone = execFileSync(program, ["undo", ...desk.flags], { cwd: desk.root, env: { HOME: home }, encoding: "utf8" });
      assert.match(undone, /1 created, 1 modified: d\/e, f]/);
      assert.equal(inHome(desk, [], "cat d/e f"), "12");
    });

    for (const [whose, folder] of [["conda's", "miniforge/bin"], ["rustup's", ".cargo/bin"]]) {
      it(`${whose} cargo builds`, (test) => {
        const linker = "--config 'target.\"cfg(unix)\".linker=\"cc\"'";
        const printed = inHome(new Desk(test), [folder], `command -v cargo; cargo new -q p; cd p; cargo run -q ${linker}`);
        assert.equal(printed, `${join(home, folder)}/cargo\nHello, world!\n`);
      });
    }

    it("pyenv's shims run the version that is chosen", (test) => {
      const desk = new Desk(test);
      const withPyenv = (command) => inHome(desk, [".pyenv/shims", ".pyenv/bin"], `${command}; python3 -c 'import sys; print(sys.prefix)'`);
      assert.equal(withPyenv("true"), `${home}/.pyenv/versions/3.12\n`);
      assert.equal(withPyenv("pyenv local system"), "/usr\n");
      assert.equal(withPyenv("rm .python-version; python3 -m venv env; . env/bin/activate"), `${desk.root}/env\n`);
    });

    it("pyenv's rehash, which looks before it writes, is told what would allow it", (test) => {
      const desk = new Desk(test);
      const [first, ...rest] = [...machine, program, "call", "shell_run", "command=pyenv rehash", "--json", ...desk.flags];
      const env = { HOME: home, PATH: `${home}/.pyenv/shims:${home}/.pyenv/bin:/usr/sbin:/usr/bin:/bin` };
      const [refusal] = JSON.parse(spawnSync(first, rest, { cwd: desk.root, env, encoding: "utf8" }).stdout).blocked;
      assert.equal(refusal.kind, "write");
      assert.ok(refusal.remedy.includes(`bulkhead allow --write ${home}/.pyenv/shims `), refusal.remedy);
    });

    it("the Node that nvm has chosen installs a package and runs it", (test) => {
      const desk = new Desk(test);
      write(desk, {
        "package.json": "{}",
        "tool/package.json": JSON.stringify({ name: "tool", version: "1.0.0", bin: "tool.js" }),
        "tool/tool.js": "#!/usr/bin/env node\nconsole.log(process.execPath)\n",
      });
      const command = "export npm_config_update_notifier=false; npm pack -s ./tool >/dev/null; npm install -s --offline ./tool-1.0.0.tgz; npx --offline tool";
      assert.equal(inHome(desk, [".nvm/versions/node/v22/bin"], command), `${home}/.nvm/versions/node/v22/bin/node\n`);
    });

    it("uv, linked into ~/.local/bin, makes an environment", (test) => {
      assert.equal(inHome(new Desk(test), [".local/bin"], "uv venv -q; uv run -q python -c 'print(6 * 7)'"), "42\n");
    });
  });
}

describe("a headless Chromium", () => {
  const page = { "page.html": "<body><script>document.body.textContent = 6 * 7</script>" };
  const browse = (flags) => `chromium --headless --disable-gpu ${flags} --dump-dom file://$PWD/page.html 2>/dev/null`;
  const render = (test, machine, flags) => {
    const desk = new Desk(test);
    write(desk, page);
    return run(desk, machine, { HOME: desk.folder, PATH: "/usr/sbin:/usr/bin:/bin" }, browse(flags), true);
  };

  it("renders a page inside its own sandbox", (test) => {
    assert.match(render(test, ["unshare", "-Un", "--map-user=1000", "--map-group=1000"], ""), />42</);
  });

  it("renders one under Landlock, where it has no namespaces for its own", (test) => {
    assert.match(render(test, machines.landlock, "--no-sandbox"), />42</);
  });
});

const identity = { name: "bulkhead-interop", version: "1" };
const capabilities = { elicitation: { form: {} } };
const askers = [
  (answer) => {
    const client = new HandshakeClient(identity, { capabilities });
    client.setRequestHandler(ElicitRequestSchema, answer);
    return client;
  },
  (answer) => {
    const client = new StatelessClient(identity, { capabilities, versionNegotiation: { mode: { pin: "2026-07-28" } } });
    client.setRequestHandler("elicitation/create", answer);
    return client;
  },
];

for (const [index, kind] of clientKinds.entries()) {
  for (const action of ["accept", "decline"]) {
    it(`${kind.name}: an unsandboxed command follows the user's "${action}"`, async (test) => {
      const desk = new Desk(test);
      const shown = [];
      const client = askers[index](({ params }) => {
        shown.push(params.message);
        return action === "accept" ? { action, content: { allow: true } } : { action };
      });
      const env = { HOME: desk.folder, PATH: "/usr/bin:/bin" };
      await client.connect(kind.newTransport({ command: program, args: ["serve", ...desk.flags], cwd: desk.root, env, stderr: "ignore" }));
      await client.listTools();
      const result = await kind.callTool(client, { name: "shell_run", arguments: { command: "touch ~/outside", unsandboxed: true } });
      await client.close();

      assert.equal(shown.length, 1);
      assert.match(shown[0], /touch ~\/outside/);
      assert.equal(result.isError, action !== "accept");
      assert.equal(existsSync(join(desk.folder, "outside")), action === "accept");
    });
  }
}

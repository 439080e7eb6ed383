// Real programs through the gate. It runs under tests/network/run, once for each kind of walls.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { fileURLToPath } from "node:url";

import { Client as StatelessClient } from "@modelcontextprotocol/client";
import { Client as HandshakeClient } from "@modelcontextprotocol/sdk/client/index.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { chromium } from "playwright-core";

import { asUser, program, targetsOf, Workspace } from "../../network/support/workspace.mjs";
import { eventually, folder, onFarSide, sh, watchFarSide } from "../../network/support/world.mjs";
import { clientKinds } from "../support/clients.mjs";

const toolchains = join(process.env.TOOLCHAIN_HOME, "miniforge/bin");
const servers = join(process.env.SERVER_PROGRAMS, "bin");
const modules = fileURLToPath(new URL("../../node_modules", import.meta.url));
const PATH = `${toolchains}:/usr/local/bin:/usr/bin:/bin:${servers}`;
const asNobody = ["unshare", "-U", "--map-user=65534", "--map-group=65534"];

sh(`mkdir -p made && cd made; PATH=${PATH}
    mkdir -p package ../www/npm; echo '{"name": "answer", "version": "1.0.0"}' > package/package.json; echo 'module.exports = 42' > package/index.js
    tar czf ../www/npm/answer.tgz package
    echo '{"name": "answer", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "answer", "version": "1.0.0", "dist": {"tarball": "https://far.example/npm/answer.tgz"}}}}' > ../www/npm/answer

    info=answer-1.0.dist-info; wheel=answer-1.0-py3-none-any.whl; mkdir -p $info ../www/simple/answer; echo 'value = 42' > answer.py; touch $info/RECORD
    printf 'Metadata-Version: 2.1\\nName: answer\\nVersion: 1.0\\n' > $info/METADATA; printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' > $info/WHEEL
    python3 -m zipfile -c ../www/simple/answer/$wheel answer.py $info; echo "<a href='$wheel'>$wheel</a>" > ../www/simple/answer/index.html

    mkdir -p answer-1.0.0/src ../www/cargo/an/sw ../www/cargo/answer/1.0.0; echo 'pub const VALUE: i32 = 42;' > answer-1.0.0/src/lib.rs
    printf '[package]\\nname = "answer"\\nversion = "1.0.0"\\n' > answer-1.0.0/Cargo.toml; tar czf ../www/cargo/answer/1.0.0/download answer-1.0.0
    echo '{"dl": "https://far.example/cargo"}' > ../www/cargo/config.json
    echo '{"name": "answer", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "'$(sha256sum < ../www/cargo/answer/1.0.0/download | cut -c-64)'"}' > ../www/cargo/an/sw/answer

    source=far.example/answer@v1.0.0; list=../www/go/far.example/answer/@v; mkdir -p $source $list
    echo 'module far.example/answer' | tee $source/go.mod > $list/v1.0.0.mod; echo 'package answer' > $source/answer.go; echo '{"Version": "v1.0.0"}' > $list/v1.0.0.info
    python3 -c "import sys, zipfile; z = zipfile.ZipFile(sys.argv[1], 'w'); [z.write(each) for each in sys.argv[2:]]; z.close()" $list/v1.0.0.zip $source/*

    git init -q -b main repo; git -C repo -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m first; git clone -q --bare repo ../www/answer.git`);

const downloads = {
  git: "git clone -q https://far.example/answer.git; test -d answer/.git",
  npm: 'echo {} > package.json; npm i -s --no-audit answer --registry https://far.example/npm/; test $(node -p \'require("answer")\') = 42',
  pip: "python3 -m pip install -q --disable-pip-version-check --target . -i https://far.example/simple answer; python3 -c 'import answer'",
  uv: "uv pip install -q --target . -i https://far.example/simple answer; python3 -c 'import answer'",
  cargo: "cargo new -q p; cd p; export CARGO_REGISTRIES_FAR_INDEX=sparse+https://far.example/cargo/; cargo add -q answer --registry far; cargo fetch -q",
  go: "echo 'module m' > go.mod; GOPROXY=https://far.example/go GOSUMDB=off go mod download far.example/answer@v1.0.0",
  fetch: 'test $(node -e \'fetch("https://far.example").then((r) => r.text()).then(console.log)\') = far',
};

for (const [name, command] of Object.entries(downloads)) {
  it(`${name} is refused with the host's name, and works once it is allowed`, async (test) => {
    const place = new Workspace(test, "", { PATH });
    const server = await place.serve();
    const refused = await server.run(`set -e; cd $(mktemp -d); ${command}`);
    assert.deepEqual([refused.error, targetsOf(refused)], [undefined, ["far.example"]], refused.shown);
    place.follow(refused);
    await server.output(command);
  });

  it(`${name} trusts the gate where it opens TLS`, async (test) => {
    const settings = `credentials.TOKEN = { secret = "file:${folder}/secret", hosts = ["far.example"] }`;
    const seen = watchFarSide();
    await (await new Workspace(test, settings, { PATH }).serve()).output(command);
    assert.ok(seen().some(({ path }) => path));
  });
}

function startServer(test, ...words) {
  const child = spawn(words[0], words.slice(1), { cwd: folder, stdio: "ignore" });
  test.after(async () => child.kill("SIGINT") && (await once(child, "exit")));
}

const succeeds = (script) => () => sh(`if ${script}; then echo yes; fi`);

it("psql reaches the user's own database once it is named", async (test) => {
  sh(`${asNobody.join(" ")} ${servers}/initdb -U tester -A trust --no-sync database`);
  startServer(test, ...asNobody, `${servers}/postgres`, "-D", "database", "-k", folder);
  await eventually(succeeds(`${servers}/pg_isready -qh localhost`));
  const place = new Workspace(test, "", { PATH });
  const server = await place.serve();
  const query = `${servers}/psql -h localhost -U tester -Atc 'select 6 * 7' postgres`;
  const refused = await server.run(query);
  assert.deepEqual(targetsOf(refused), ["localhost:5432"]);
  place.follow(refused);
  assert.equal(await server.output(query), "42\n");
});

it("git pushes over ssh through the user's agent, which does nothing else for it", async (test) => {
  const place = new Workspace(test, 'hosts = ["far.example"]', { SSH_AUTH_SOCK: join(folder, "agent") });
  place.write(".ssh/config", "Include conf.d/*\n");
  place.write(".ssh/conf.d/work", "Host work\r\n  HostName far.example\r\n  User nobody\r\n  Port 2222\r\n  IdentityFile ~/.ssh/id\r\n  IdentitiesOnly yes\r\n");
  sh(`for key in server ${place.home}/.ssh/id; do ssh-keygen -qt ed25519 -N '' -f $key; done
      echo "[far.example]:2222 $(cat server.pub)" > ${place.home}/.ssh/known_hosts
      printf 'root:x:0:0::${place.home}:/bin/sh\\nnobody:x:65534:65534::${folder}:/bin/sh\\n' > passwd; mount --bind passwd /etc/passwd; git init -q --bare -b main by-ssh.git`);
  test.after(() => sh("umount /etc/passwd"));
  startServer(test, "ssh-agent", "-Da", place.env.SSH_AUTH_SOCK);
  const options = ["Port=2222", "StrictModes=no", "PidFile=none", `HostKey=${folder}/server`, `AuthorizedKeysFile=${place.home}/.ssh/id.pub`];
  startServer(test, ...onFarSide, ...asNobody, `${servers}/sshd`, "-Df", "/dev/null", ...options.map((each) => `-o${each}`));
  await eventually(succeeds(`SSH_AUTH_SOCK=agent ssh-add -q ${place.home}/.ssh/id && : < /dev/tcp/far.example/2222`));
  const server = await place.serve();
  const push = "git push -q work:by-ssh.git main";

  const refused = await server.run(`git init -q; git commit -q --allow-empty -m pushed; ${push}`);
  assert.deepEqual(targetsOf(refused), ["ssh-agent"], refused.shown);
  place.follow(refused);
  await server.output(push);

  assert.equal(sh("git -C by-ssh.git log --format=%s"), "pushed\n");
  await server.output("ssh-add -L > key.pub");
  for (const command of ["cat ~/.ssh/id", "ssh-add -D", "exec 3</dev/tcp/far.example/7000; ssh-keygen -Y sign -n git -f key.pub key.pub"]) {
    assert.notEqual((await server.run(command)).exit_code, 0, command);
  }
  const beyond = await server.run('ssh=${GIT_SSH_COMMAND:-ssh}; $ssh -o "ProxyCommand $ssh -W localhost:2222 work" work true');
  assert.match(beyond.blocked[0].remedy, /no jump host/, beyond.shown);
  await server.output(`git commit -q --allow-empty -m again; ${push}`);
});

it("a browser loads a Vite dev server with its WebSocket, also after a restart", async (test) => {
  const place = new Workspace(test);
  for (const name of ["vite", "esbuild", "@esbuild", "rollup", "@rollup", "postcss", "picocolors", "nanoid", "source-map-js", "fdir", "picomatch", "tinyglobby"]) {
    cpSync(join(modules, name), join(place.root, "node_modules", name), { recursive: true });
  }
  const show = (text) => writeFileSync(join(place.root, "main.js"), `document.body.textContent = "${text}"; import.meta.hot.accept();`);
  place.write("root/index.html", '<body><script type="module" src="/main.js"></script>');
  show("first");
  const first = await place.serve();
  const job = await first.start("node node_modules/vite/bin/vite.js", "Local:");
  assert.deepEqual(job.ports, [{ port: 5173, url: "http://localhost:5173" }], job.shown);
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium", args: ["--disable-background-networking"] });
  test.after(() => browser.close());
  const page = await browser.newPage();
  const isConnected = page.waitForEvent("console", (message) => message.text() === "[vite] connected.");
  await page.goto(job.ports[0].url);
  await Promise.all([isConnected, page.getByText("first").waitFor()]);

  await first.kill();
  const { ports } = await (await place.serve()).status(job);
  show("second");

  await page.getByText("second").waitFor();
  assert.equal((await page.goto(ports[0].url)).status(), 200);
});

const identity = { name: "bulkhead-interop", version: "1" };
const capabilities = { elicitation: { form: {} } };
const askers = [
  [() => new HandshakeClient(identity, { capabilities }), ElicitRequestSchema],
  [() => new StatelessClient(identity, { capabilities, versionNegotiation: { mode: { pin: "2026-07-28" } } }), "elicitation/create"],
];

for (const [index, kind] of clientKinds.entries()) {
  it(`${kind.name}: a command runs once, and asks for each of its hosts`, async (test) => {
    const place = new Workspace(test);
    const [newClient, method] = askers[index];
    const client = newClient();
    client.setRequestHandler(method, ({ params }) => (params.message.includes("far.example") ? { action: "accept", content: { allow: true } } : { action: "decline" }));
    const [command, ...args] = [...asUser, program, "serve"];
    await client.connect(kind.newTransport({ command, args, cwd: place.root, env: place.env, stderr: "ignore" }));
    await client.listTools();
    const { structuredContent: result } = await kind.callTool(client, { name: "shell_run", arguments: { command: "echo ran >> marks; curl -s far.example other.example" } });
    await client.close();

    assert.deepEqual([result.stdout, result.hosts, targetsOf(result)], ["far\n", ["far.example"], ["other.example"]]);
    assert.equal(readFileSync(join(place.root, "marks"), "utf8"), "ran\n");
  });
}

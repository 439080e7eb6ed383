// Tenants that are made on demand get user ids of their own, where the host's account has some.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, it } from "node:test";

import { isAlive, until } from "../../../../tests/interop/support/conditions.mjs";
import { Host, program as built } from "../../../../tests/interop/support/host.mjs";

const account = "daemon";
const [firstUid, firstGid] = [700_000, 800_000];

// The account may not be able to reach the build.
const base = mkdtempSync(join(tmpdir(), "bulkhead-ids-"));
chmodSync(base, 0o755);
for (const part of ["bin", "libexec"]) cpSync(join(dirname(built), "..", part), join(base, part), { recursive: true });
const program = join(base, "bin/bulkhead");
for (const name of ["subuid", "subgid"]) {
  writeFileSync(join(base, name), "");
  execFileSync("mount", ["--bind", join(base, name), `/etc/${name}`]);
}
after(() => rmSync(base, { recursive: true }));

function giveIds(count) {
  for (const [name, first] of [["subuid", firstUid], ["subgid", firstGid]]) {
    writeFileSync(join(base, name), `another:100000:65536\n${count > 0 ? `${account}:${first}:${count}\n` : ""}`);
  }
}

function processes() {
  return readdirSync("/proc").filter(Number).flatMap((pid) => {
    try {
      const status = readFileSync(`/proc/${pid}/status`, "utf8");
      return isAlive(pid) ? [{ name: status.match(/^Name:\t(.*)/m)[1], isPowerful: !/^CapPrm:\t0+$/m.test(status), uids: status.match(/^Uid:\t(.*)/m)[1].split("\t").map(Number) }] : [];
    } catch {
      return [];
    }
  });
}

class Place {
  folder = mkdtempSync(join(base, "host-"));
  host;
  #tokens = new Map();

  static async open(test, { ids = 1000, settings = "" } = {}) {
    giveIds(ids);
    const place = new Place();
    mkdirSync(join(place.folder, "listed"));
    place.configure(settings);
    execFileSync("chown", ["-R", `${account}:`, place.folder]);
    await place.start();
    test.after(async () => {
      await place.host.stop();
      for (const { job_id } of JSON.parse(place.host.run("jobs", "list", "--json")).jobs) place.host.run("jobs", "cancel", job_id);
      await until("nothing is left", () => !processes().some(({ name }) => name.startsWith("bulkhead")));
    });
    return place;
  }

  configure(settings) {
    writeFileSync(join(this.folder, "config.toml"), `user = "${account}"\n${settings}\n[tenants.listed]\nroots = ["listed"]\n`);
  }

  async start() {
    this.host = await Host.start(this.folder, { program, launcher: [] });
  }

  ask(path, token, options = {}) {
    return fetch(this.host.origin + path, { ...options, headers: { Authorization: `Bearer ${token}` } });
  }

  api(method, rest, body) {
    return this.ask(`/v1/tenants${rest}`, this.host.tokenOf("--admin"), { method, body: JSON.stringify(body) });
  }

  async make(name) {
    const response = await this.api("POST", "", { name });
    assert.equal(response.status, 201);
    this.#tokens.set(name, (await response.json()).token);
    const workspaces = join(this.folder, "state-workspaces");
    const root = join(workspaces, readdirSync(workspaces).find((each) => each.startsWith(`${name}.`)));
    return { root, uid: statSync(root).uid, token: this.#tokens.get(name) };
  }

  async call(tenant, name, args) {
    const response = await this.host.post(tenant, { method: "tools/call", params: { name, arguments: args } }, this.#tokens.get(tenant));
    return (await response.json()).result.structuredContent;
  }

  async run(tenant, command) {
    const ran = await this.call(tenant, "shell_run", { command });
    assert.equal(ran.exit_code, 0, JSON.stringify(ran));
    return ran.stdout;
  }
}

const ownersIn = (root) => [...new Set(execFileSync("find", [root, "-printf", "%U\\n"], { encoding: "utf8" }).trim().split("\n").map(Number))];

it("each tenant's commands run under an id of its own, which reaches no other's files, and nothing is root", async (test) => {
  const place = await Place.open(test);
  const [ann, bob] = [await place.make("ann"), await place.make("bob")];

  assert.equal(await place.run("ann", "echo secret >file; id -u; id -G; grep CapEff /proc/self/status"), `${ann.uid}\n${ann.uid - firstUid + firstGid}\nCapEff:\t0000000000000000\n`);
  await place.call("bob", "job_start", { command: "echo up; exec sleep 600", until: "up", wait_ms: 30_000 });

  assert.ok(ann.uid >= firstUid && bob.uid >= firstUid && ann.uid !== bob.uid);
  await until("the job sleeps", () => processes().some(({ name }) => name === "sleep"));
  assert.deepEqual(processes().find(({ name }) => name === "sleep").uids, Array(4).fill(bob.uid));
  assert.deepEqual(processes().filter(({ name, uids }) => name.startsWith("bulkhead") && uids.includes(0)), []);
  assert.deepEqual([ownersIn(ann.root), statSync(ann.root).mode & 0o777], [[ann.uid], 0o700]);
  for (const path of [join(ann.root, "file"), join(place.folder, "state/registry/data.mdb")]) {
    assert.match(spawnSync("cat", [path], { uid: bob.uid, gid: bob.uid, encoding: "utf8" }).stderr, /Permission denied/);
  }
  assert.equal(await place.run("listed", "id -un; grep CapEff /proc/self/status"), `${account}\nCapEff:\t0000000000000000\n`);
});

it("commands, file tools, transfers and undo work on each other's files, which all stay the tenant's", async (test) => {
  const place = await Place.open(test);
  await place.make("first");
  await place.run("first", "touch file");
  const { root, uid, token } = await place.make("ann");
  const call = async (name, args) => {
    const result = await place.call("ann", name, args);
    assert.equal(result.error, undefined);
    return result;
  };

  await call("fs_write", { path: "made/by/tool.py", text: "print('tool')\n" });
  await call("fs_write", { path: "/tmp/note", text: "note\n" });
  assert.equal((await place.ask("/t/ann/files/up/one", token, { method: "PUT", body: "uploaded\n" })).ok, true);
  const archive = await (await place.ask("/t/ann/files/up?format=tar", token)).arrayBuffer();
  assert.equal((await place.ask("/t/ann/files/unpacked?format=tar", token, { method: "PUT", body: archive })).ok, true);
  assert.equal(
    await place.run("ann", "set -e; chmod 600 made/by/tool.py up/one; python3 made/by/tool.py; cat /tmp/note unpacked/one >/dev/stdout; umask 77; mkdir closed; echo one >closed/key; echo x >fixed; chmod 444 fixed; touch ~/file /dev/shm/file; git init -q; git status -s fixed; git -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m first"),
    "tool\nnote\nuploaded\n?? fixed\n",
  );
  await call("fs_edit", { path: "closed/key", edits: [{ old: "one", new: "two" }] });
  assert.equal((await call("fs_read", { path: "closed/key" })).text, "two\n");
  assert.equal((await place.call("ann", "fs_write", { path: "fixed", text: "y" })).error.class, "denied");

  const { changes } = await call("shell_run", { command: "rm -r closed made" });
  await call("fs_undo", { change_id: changes.change_id });
  await place.run("ann", "rm -r closed");
  place.host.run("undo", "--tenant", "ann");

  assert.equal(await place.run("ann", "cat closed/key; stat -c %a closed closed/key"), "two\n700\n600\n");
  assert.deepEqual(ownersIn(root), [uid]);
  await place.call("listed", "fs_write", { path: "file", text: "" });
  assert.ok((await place.call("listed", "shell_run", { command: "touch other" })).changes.undoable);
  assert.deepEqual(ownersIn(join(place.folder, "listed")), [statSync(place.folder).uid]);
});

it("a tenant that shares the host's id is still held by its files' modes", async (test) => {
  const place = await Place.open(test);
  await place.run("listed", "echo secret >closed; for n in $(seq 500); do cp closed closed$n; done; chmod 0 closed*; mkdir -m 555 fixed");

  for (const [tool, args] of [["fs_read", { path: "closed" }], ["fs_write", { path: "fixed/new", text: "" }]]) {
    assert.equal((await place.call("listed", tool, args)).error.class, "denied");
  }
  assert.doesNotMatch(JSON.stringify(await place.call("listed", "fs_search", { pattern: "secre." })), /secret/);
  assert.equal((await place.ask("/t/listed/files/closed", place.host.tokenOf("listed"))).status, 403);
});

it("a root that has lost its owner suspends its tenant, and its other files follow the root", async (test) => {
  const place = await Place.open(test);
  const { root, uid } = await place.make("ann");
  await place.run("ann", "echo one >file; touch /tmp/note ~/note");
  await place.host.stop();
  execFileSync("chown", ["-Rh", `${account}:`, place.folder]);

  await place.start();
  assert.equal((await (await place.api("GET", "/ann")).json()).suspended, true);
  await place.host.stop();
  execFileSync("chown", ["-Rh", `${uid}:${uid - firstUid + firstGid}`, root]);
  await place.start();

  const { exit_code, changes } = await place.call("ann", "shell_run", { command: "echo two | tee -a file /tmp/note ~/note" });
  assert.deepEqual([exit_code, changes.undoable], [0, true]);
});

it("a tenant of the settings follows the owner of its root, there and back", async (test) => {
  const place = await Place.open(test);
  for (const [uid, gid] of [[firstUid, firstGid], [statSync(place.folder).uid, statSync(place.folder).gid]]) {
    await place.host.stop();
    execFileSync("chown", ["-Rh", `${uid}:${gid}`, join(place.folder, "listed")]);
    await place.start();

    const ran = await until("it is served", () => place.call("listed", "shell_run", { command: "id -u | tee -a file /tmp/note" }).catch(() => false));
    assert.deepEqual([ran.stdout, ran.changes.undoable], [`${uid}\n`, true]);
  }
});

it("the manual's backup and restore keep such a tenant's changes", async (test) => {
  const place = await Place.open(test);
  await place.make("ann");
  await place.run("ann", "echo one >file");
  await place.run("ann", "rm file");
  const manual = readFileSync(new URL("../../../../docs/operations.md", import.meta.url), "utf8");
  const follow = (heading) => {
    const steps = manual.slice(manual.indexOf(`### ${heading}`)).match(/```sh\n(.*?)```/s)[1];
    const asAccount = ["mkdir", "mdb_copy", "bulkhead", "cp"].map((name) => `${name}() { setpriv --reuid=${account} --regid=${account} --clear-groups --reset-env "$(type -P ${name})" "$@"; }`);
    const env = { PATH: `${dirname(program)}:/usr/bin`, state: join(place.folder, "state"), backup: join(place.folder, "backup") };
    execFileSync("bash", ["--norc", "-ec", [...asAccount, steps].join("\n")], { env, cwd: "/" });
  };

  follow("Back up");
  await place.host.stop();
  rmSync(join(place.folder, "state"), { recursive: true, maxRetries: 5 });
  follow("Restore");
  await place.start();

  place.host.run("undo", "--tenant", "ann");
  assert.equal(await place.run("ann", "cat file"), "one\n");
});

it("a queued job starts under its tenant's id when no host runs", async (test) => {
  const place = await Place.open(test, { settings: "jobs.max_running = 1" });
  const { root, uid } = await place.make("ann");
  await place.call("ann", "job_start", { command: "echo up; until [ -e go ]; do sleep 0.01; done", until: "up", wait_ms: 30_000 });
  assert.equal((await place.call("ann", "job_start", { command: "id -u >draft; mv draft id" })).state, "queued");

  await place.host.stop();
  writeFileSync(join(root, "go"), "");

  await until("it has run", () => existsSync(join(root, "id")));
  assert.equal(readFileSync(join(root, "id"), "utf8"), `${uid}\n`);
});

it("helpers, which have no power over ids, unpack and check such a tenant's files", async (test) => {
  const place = await Place.open(test);
  const { root, uid, token } = await place.make("ann");
  const body = execFileSync("tar", ["cz", "-C", base, "subuid"]);

  assert.equal((await place.ask("/t/ann/files/in?format=tar", token, { method: "PUT", body })).ok, true);
  for (const [path, whole] of [["a.json", "{}"], ["a.py", "pass"]]) {
    await place.call("ann", "fs_write", { path, text: whole });
    assert.equal((await place.call("ann", "fs_write", { path, text: "{" })).warnings.length, 1);
  }

  assert.deepEqual([readdirSync(join(root, "in")), ownersIn(root)], [["subuid"], [uid]]);
});

it("a name that is made again while it is being deleted gets an id", async (test) => {
  const place = await Place.open(test);
  for (let made = 0, round = 0; made < 10; round++) {
    assert.ok(round < 1000, "the deletion never came first");
    await place.api("POST", "", { name: "ann" });
    const [, again] = await Promise.all([place.api("DELETE", "/ann"), place.api("POST", "", { name: "ann" })]);
    if (again.status !== 201) continue;
    made++;
    assert.ok((await (await place.api("GET", "/ann")).json()).user_id >= firstUid);
  }
});

it("a terminal, a named shell and the network gate work under such an id", async (test) => {
  const service = spawn(process.execPath, ["-e", "require('http').createServer((_, reply) => reply.end('outside')).listen(8099, () => console.log())"]);
  test.after(() => service.kill());
  await new Promise((resolve) => service.stdout.once("data", resolve));
  const place = await Place.open(test, { settings: 'templates.default.hosts = ["localhost:8099"]' });
  await place.make("ann");

  const { job_id } = await place.call("ann", "job_start", { command: "read -r word </dev/tty; echo got $word >$(tty)", interactive: true });
  await place.call("ann", "job_input", { job_id, text: "this\n" });
  await place.call("ann", "shell_run", { command: "export KEPT=yes", shell: "one" });

  assert.match((await place.call("ann", "job_status", { job_id, wait_ms: 30_000 })).output_tail, /got this/);
  assert.equal((await place.call("ann", "shell_run", { command: "echo $KEPT", shell: "one" })).stdout, "yes\n");
  assert.equal(await place.run("ann", "curl -sS localhost:8099"), "outside");
  assert.equal(processes().find(({ name }) => name === "bulkhead-gate").isPowerful, false);
});

it("the next host joins a running job's sandbox, and a deleted tenant's files go and free its id", async (test) => {
  const place = await Place.open(test, { ids: 1 });
  const ann = await place.make("ann");
  await place.run("ann", "echo served >index.html; mkdir -m 0 closed");
  const { job_id } = await place.call("ann", "job_start", { command: "python3 -um http.server 8000", until: "Serving", wait_ms: 30_000 });

  await place.host.stop();
  await place.start();

  assert.equal(await place.run("ann", "curl -sS localhost:8000"), "served\n");
  const [{ url }] = (await place.call("ann", "job_status", { job_id })).ports;
  assert.equal(execFileSync("curl", ["-sS", "-H", "@-", url.replace(/\d+$/, new URL(place.host.origin).port)], { input: `Authorization: Bearer ${ann.token}`, encoding: "utf8" }), "served\n");
  const refused = await place.api("POST", "", { name: "bob" });
  assert.deepEqual([refused.status, /All 1 subordinate ids/.test(await refused.text())], [503, true]);
  assert.equal((await place.api("POST", "", { name: "ann" })).status, 200);

  assert.equal((await place.api("DELETE", "/ann")).status, 204);

  await until("its id is free", async () => (await place.api("POST", "", { name: "bob" })).ok);
  assert.equal(existsSync(ann.root), false);
  assert.equal((await (await place.api("GET", "/bob")).json()).user_id, ann.uid);
});

it("with no ids the log says why, and tenants made then keep ours when there are some", async (test) => {
  const place = await Place.open(test, { ids: 0 });
  const early = await place.make("early");
  const { job_id } = await place.call("early", "job_start", { command: "echo up; sleep 600", until: "up", wait_ms: 30_000 });
  assert.match(place.host.started.why_no_own_ids, /^\/etc\/subuid gives daemon no ids/);
  assert.equal(early.uid, statSync(place.folder).uid);

  await place.host.stop();
  giveIds(10);
  await place.start();

  assert.equal(await place.run("early", "id -un"), `${account}\n`);
  assert.equal((await place.call("early", "job_cancel", { job_id })).state, "cancelled");
  assert.ok((await place.make("late")).uid >= firstUid);
  assert.equal(place.host.started.own_ids, true);
});

it("a tenant whose id the host no longer has is suspended, with nothing lost", async (test) => {
  const place = await Place.open(test);
  const { uid } = await place.make("ann");
  await place.run("ann", "echo kept >file");
  const restartWith = async (settings) => {
    await place.host.stop();
    place.configure(settings);
    await place.start();
  };

  await restartWith("host.own_ids = false");
  assert.equal((await (await place.api("GET", "/ann")).json()).suspended, true);
  assert.equal((await place.make("bob")).uid, statSync(place.folder).uid);

  await restartWith("");
  assert.equal(await place.run("ann", "cat file; id -u"), `kept\n${uid}\n`);
});

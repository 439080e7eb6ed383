// A machine, which is the namespaces that `run` made, and a cable to the servers of far.mjs.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "this runs only under tests/network/run");

export const folder = mkdtempSync(join(tmpdir(), "bulkhead-world-"));
export const www = join(folder, "www");
export const authority = join(folder, "authority.pem");
export const secret = "s3cr3t/of+the-far-server-0123456789";

/** @param {string} script */
export const sh = (script, options = {}) => execFileSync("bash", ["-ec", script], { cwd: folder, encoding: "utf8", stdio: "pipe", ...options });

mkdirSync(www);
writeFileSync(join(folder, "seen"), "");
writeFileSync(join(folder, "secret"), secret, { mode: 0o600 });
sh(`new() { openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=$1 -keyout $1.key -out $1.pem "\${@:2}"; }
    names=subjectAltName=DNS:far.example,DNS:other.example,DNS:behind-proxy.example
    new authority -addext keyUsage=keyCertSign
    new far -CA authority.pem -CAkey authority.key -addext $names -addext basicConstraints=CA:FALSE
    new stranger -addext $names
    echo nameserver 203.0.113.2 > resolv.conf; mount --bind resolv.conf /etc/resolv.conf
    echo hosts: files dns > nsswitch.conf; mount --bind nsswitch.conf /etc/nsswitch.conf`);

const far = spawn("unshare", ["-n", process.execPath, fileURLToPath(new URL("far.mjs", import.meta.url)), folder], { stdio: ["pipe", "pipe", "inherit"] });
await once(far.stdout, "data");
for (const handle of [far, far.stdin, far.stdout]) handle.unref();
process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));

/** A prefix for a command line that is to run out there. */
export const onFarSide = ["nsenter", "-n", "-t", `${far.pid}`];

sh(`ip link add near type veth peer name far netns ${far.pid}
    ${onFarSide.join(" ")} sh -ec 'ip link set lo up; ip link set far up
      for each in 203.0.113.2/24 10.0.0.5 169.254.7.7; do ip address add $each dev far; done
      for each in 2001:db8::2/64 fd00::5; do ip address add $each dev far nodad; done'
    ip link set near up; ip address add 203.0.113.1/24 dev near; ip address add 2001:db8::1/64 dev near nodad
    ip route add default via 203.0.113.2; ip route add default via 2001:db8::2`);

/** What the far side has been asked since this was called. */
export function watchFarSide() {
  const lines = () => readFileSync(join(folder, "seen"), "utf8").split("\n").slice(0, -1);
  const before = lines().length;
  return () => lines().slice(before).map((line) => JSON.parse(line));
}

/**
 * Waits for a value that counts as true. Only a broken product reaches the deadline.
 * @template T
 * @param {() => T | Promise<T>} look
 */
export async function eventually(look) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await setTimeout(10)) {
    const found = await look();
    if (found) return found;
  }
  assert.fail(`it never came true: ${look}`);
}

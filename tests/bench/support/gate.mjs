// Prints the rows of the `network` group. It runs under tests/network/run.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

import { gates, Workspace } from "../../network/support/workspace.mjs";
import { eventually, folder, onFarSide, sh } from "../../network/support/world.mjs";
import { median } from "./timing.mjs";

const rounds = 9;
const gib = 2 ** 30;
const idleSeconds = 11;

sh(`head -c ${gib} /dev/urandom > www/large; sync www/large`);
const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((each) => `${each}_temp_path ${folder}/${each};`).join(" ");
writeFileSync(
  join(folder, "nginx.conf"),
  `daemon off; master_process off; pid nginx.pid; events {}
   http { access_log off; sendfile on; ${temporary}
     server { listen 8080; listen 8081 ssl; ssl_certificate far.pem; ssl_certificate_key far.key; root www; } }`,
);
const asNobody = ["unshare", "-U", "--map-user=65534", "--map-group=65534"];
const nginx = spawn(onFarSide[0], [...onFarSide.slice(1), ...asNobody, "nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"], { stdio: ["ignore", "ignore", "inherit"] });
const endings = [() => nginx.kill()];
await eventually(() => sh("if : < /dev/tcp/far.example/8080; then echo open; fi"));

const place = new Workspace({ after: (end) => endings.push(end) }, 'hosts = ["far.example"]');
const server = await place.serve();

/** The command prints its own milliseconds. The two take turns, after a round that is not counted. */
async function compare(name, command) {
  const [inside, outside] = [[], []];
  for (let round = 0; round <= rounds; round++) {
    inside.push(Number(await server.output(command)));
    outside.push(Number(execFileSync("bash", ["-ec", command], { env: place.env, encoding: "utf8" })));
  }
  return { name, value: median(inside.slice(1)), unit: "ms", versus: { name: "outside", value: median(outside.slice(1)) } };
}

const download = (url) => `curl -fsS -o /dev/null -w '%{size_download} %{time_total}' ${url}/large | awk '$1 != ${gib} { exit 1 } { print $2 * 1000 }'`;
const connect = `python3 -c 'import socket, statistics, time
def once():
  start = time.perf_counter()
  with socket.create_connection(("far.example", 8080), 10) as s:
    s.sendall(b"HEAD /large HTTP/1.0\\r\\n\\r\\n"); assert s.recv(999)
  return (time.perf_counter() - start) * 1000
print(statistics.median(once() for _ in range(200)))'`;

async function wakeUpsWhenIdle() {
  await server.start("exec 3< /dev/tcp/far.example/7000; head -1 <&3; sleep 600", "hello");
  const threads = gates().flatMap((pid) => readdirSync(`/proc/${pid}/task`).map((id) => `/proc/${pid}/task/${id}/status`));
  assert.ok(threads.length > 0);
  const count = () => threads.flatMap((file) => readFileSync(file, "utf8").match(/(?<=ctxt_switches:\s+)\d+/g)).reduce((sum, each) => sum + Number(each), 0);
  await setTimeout(3000); // What the last command began has ended by then.
  const before = count();
  await setTimeout(idleSeconds * 1000);
  return count() - before;
}

try {
  const connection = await compare("A lookup, a connection and a request", connect);
  console.log(
    JSON.stringify([
      { ...(await compare("Download of 1 GiB, HTTPS", download("https://far.example:8081"))), maxRatio: 1.25 },
      { ...(await compare("Download of 1 GiB, HTTP", download("http://far.example:8080"))), maxRatio: 1.25 },
      { ...connection, max: Number((connection.versus.value + 1).toFixed(2)) },
      { name: `Wake-ups of idle gates in ${idleSeconds} s`, value: await wakeUpsWhenIdle(), max: 0 },
    ]),
  );
} finally {
  for (const end of endings) end();
}

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { createServer } from "node:net";
import { join } from "node:path";
import { Readable } from "node:stream";

import { until } from "./conditions.mjs";

/** A port that was free a moment ago. */
export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/**
 * Writes `cert.pem` and `key.pem`, for those names.
 * @param {string} folder
 * @param {string} [names]
 */
export function makeCertificate(folder, names = "IP:127.0.0.1") {
  const words = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test -addext subjectAltName=${names} -keyout key.pem -out cert.pem`;
  execFileSync("openssl", words.split(" "), { cwd: folder, stdio: "pipe" });
}

/**
 * Runs nginx with a file that `bulkhead install` wrote, but on loopback only.
 * @param {import("node:test").TestContext} test
 * @param {string} folder
 * @param {string} written The text of that file.
 */
export async function startNginx(test, folder, written) {
  const prefix = join(folder, "nginx");
  mkdirSync(prefix);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  const site = written.replace(/listen (\d+)/g, "listen 127.0.0.1:$1");
  writeFileSync(join(prefix, "nginx.conf"), `daemon off; master_process off; pid pid; events {}\nhttp { access_log off; ${temporary.join(" ")}\n${site}}`);
  const nginx = spawn("nginx", ["-p", prefix, "-c", "nginx.conf", "-e", "errors"], { stdio: ["ignore", "ignore", "inherit"] });
  test.after(() => nginx.kill("SIGKILL"));
  await until("nginx listens", () => {
    if (nginx.exitCode !== null) throw new Error("nginx refused its settings");
    return existsSync(join(prefix, "pid"));
  });
  return nginx;
}

/**
 * A `fetch` that trusts only the certificate in the folder.
 * @param {string} folder
 * @returns {typeof fetch}
 */
export function trustingFetch(folder) {
  const ca = readFileSync(join(folder, "cert.pem"));
  return async (url, { method, headers, body, signal } = {}) => {
    const sent = request(url, { ca, method, signal, headers: Object.fromEntries(new Headers(headers)) }).end(body);
    const [response] = await once(sent, "response");
    const stream = response.statusCode === 204 ? null : Readable.toWeb(response);
    return new Response(stream, { status: response.statusCode, headers: response.headers });
  };
}

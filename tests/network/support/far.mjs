// The rest of the world, in a network namespace of its own: a resolver, web servers and a proxy.
// It notes what it is asked in FOLDER/seen, a line of JSON each.
import { spawn } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { connect, createServer } from "node:net";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setImmediate, setTimeout } from "node:timers/promises";
import { gzipSync } from "node:zlib";

const folder = process.argv[2];
const note = (fields) => appendFileSync(join(folder, "seen"), `${JSON.stringify(fields)}\n`);
const pem = (name) => ({ key: readFileSync(join(folder, `${name}.key`)), cert: readFileSync(join(folder, `${name}.pem`)) });

const v6 = (first, second, last) => [...first, ...second, ...Array(11).fill(0), last];
/** By a name's first word. Any other name in .example is the far server's. */
const addresses = {
  lan: [10, 0, 0, 5],
  link: [169, 254, 7, 7],
  loop: [127, 0, 0, 1],
  own: [203, 0, 113, 1],
  six: v6([0x20, 0x01], [0x0d, 0xb8], 2),
  own6: v6([0x20, 0x01], [0x0d, 0xb8], 1),
  lan6: v6([0xfd, 0], [0, 0], 5),
  loop6: v6([0, 0], [0, 0], 1),
};

function answerFor(query) {
  const words = [];
  let at = 12;
  for (; query[at] > 0; at += query[at] + 1) words.push(query.toString("latin1", at + 1, at + 1 + query[at]));
  const type = query.readUInt16BE(at + 1);
  note({ lookup: words.join(".") });
  const isKnown = words.at(-1) === "example" && !["missing", "behind-proxy"].includes(words[0]);
  const address = addresses[words[0]] ?? [203, 0, 113, 2];
  const data = !isKnown ? null : type === 16 ? [5, ...Buffer.from("hello")] : type === (address.length === 4 ? 1 : 28) ? address : null;
  const record = data ? [0xc0, 12, 0, type, 0, 1, 0, 0, 0, 0, 0, data.length, ...data] : [];
  return Buffer.from([query[0], query[1], 0x81, isKnown ? 0x80 : 0x83, 0, 1, 0, data ? 1 : 0, 0, 0, 0, 0, ...query.subarray(12, at + 5), ...record]);
}

const secretOf = ({ headers: { authorization = "" } }) =>
  authorization.startsWith("Basic ") ? atob(authorization.slice(6)).split(":")[1] : authorization.replace("Bearer ", "");
const isLoggedIn = (request) => secretOf(request) === readFileSync(join(folder, "secret"), "utf8");

async function serveGit(request, response, { pathname, search }) {
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: join(folder, "www"),
    GIT_HTTP_EXPORT_ALL: "1",
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"] ?? "",
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"] ?? "",
    REMOTE_USER: "tester",
  };
  const backend = spawn("git", ["http-backend"], { env });
  request.pipe(backend.stdin);
  const printed = await buffer(backend.stdout);
  const end = printed.indexOf("\r\n\r\n");
  for (const line of printed.toString("latin1", 0, end).split("\r\n")) response.setHeader(...line.split(": "));
  response.end(printed.subarray(end + 4));
}

async function serve(request, response) {
  const url = new URL(request.url, "http://far");
  const { pathname } = url;
  note({ path: pathname, headers: request.headers, from: request.socket.remoteAddress });
  const echo = JSON.stringify({ ...request.headers, decoded: secretOf(request) });
  if ((request.url.includes("receive-pack") || request.method === "PUT") && !isLoggedIn(request)) {
    return response.writeHead(401, { "WWW-Authenticate": 'Basic realm="far"' }).end();
  }
  if (pathname.includes(".git/")) return serveGit(request, response, url);
  if (pathname === "/") return response.end("far\n");
  if (pathname === "/echo") return response.writeHead(200, { "X-Echo": echo, "Content-Length": echo.length }).end(echo);
  if (pathname === "/gzip") return response.writeHead(200, { "Content-Encoding": "gzip" }).end(gzipSync(echo));
  if (pathname === "/count") return response.end(`${(await buffer(request)).length}`);
  if (pathname === "/say") return response.write(url.searchParams.get("text"), () => response.end());
  if (pathname === "/endless") return response.write("open\n");
  if (pathname === "/dribble") {
    for (const letter of echo) await setImmediate(response.write(letter));
    return response.end();
  }
  const file = join(folder, "www", decodeURIComponent(pathname), pathname.endsWith("/") ? "index.html" : "");
  if (request.method === "PUT") {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, await buffer(request));
    return response.end("{}");
  }
  if (!existsSync(file)) return response.writeHead(404).end("{}");
  response.writeHead(200, { "Content-Type": file.endsWith(".html") ? "text/html" : "application/octet-stream" }).end(readFileSync(file));
}

function upgrade(request, socket) {
  socket.on("error", () => {});
  socket.write(`HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n`);
  const frame = Buffer.from(`\x81${String.fromCharCode(secretOf(request).length)}${secretOf(request)}`, "latin1");
  socket.write(frame.subarray(0, 20));
  socket.once("data", () => socket.write(frame.subarray(20)));
}

const proxy = http.createServer((request, response) => {
  note({ proxied: request.url, login: request.headers["proxy-authorization"] });
  response.end("by proxy\n");
});
proxy.on("connect", (request, socket) => {
  note({ proxied: request.url, login: request.headers["proxy-authorization"] });
  socket.on("error", () => {});
  if (!request.url.endsWith(":443")) return socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  socket.pipe(connect(443, "::1").on("error", () => {})).pipe(socket);
});

/** It greets first, and answers only once the client has closed its half. */
const greeter = createServer({ allowHalfOpen: true }, async (socket) => {
  socket.on("error", () => {}).write("hello\n");
  let size = 0;
  socket.on("data", (part) => (size += part.length));
  await once(socket, "end").catch(() => {});
  await setTimeout(10);
  socket.end(`${size}\n`);
});

const resolver = createSocket("udp4", (query, peer) => resolver.send(answerFor(query), peer.port, peer.address)).bind(53);
const servers = [
  resolver,
  http.createServer(serve).listen(80),
  http.createServer(serve).listen(8000),
  https.createServer(pem("far"), serve).on("upgrade", upgrade).listen(443),
  https.createServer(pem("stranger"), serve).listen(8443),
  proxy.listen(3128),
  greeter.listen(7000),
];
await Promise.all(servers.map((each) => once(each, "listening")));
console.log("ready");
process.stdin.resume().on("end", () => process.exit());

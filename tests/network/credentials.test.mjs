import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";

import { Workspace } from "./support/workspace.mjs";
import { folder, secret, sh, watchFarSide, www } from "./support/world.mjs";

const settingsFor = (...hosts) => `hosts = ["far.example", "other.example"]
  credentials.TOKEN = { secret = "file:${folder}/secret", hosts = ${JSON.stringify(hosts)} }`;
const withToken = 'curl -sS -H "Authorization: Bearer $TOKEN"';
const loginsIn = (seen) => seen().filter(({ headers }) => headers).map(({ headers }) => headers.authorization);

it("the server gets the secret, and the command sees the stand-in even in an echo", async (test) => {
  const server = await new Workspace(test, settingsFor("far.example")).serve();
  const standIn = await server.output("printf %s $TOKEN");
  assert.notEqual(standIn, secret);
  const forms = [[withToken, (token) => `Bearer ${token}`], ['curl -sS -u "me:$TOKEN"', (token) => `Basic ${btoa(`me:${token}`)}`]];
  for (const [command, header] of forms) {
    const seen = watchFarSide();
    const printed = await server.output(`${command} -w '\\n%header{x-echo}\\n' https://far.example/echo https://far.example/dribble`);
    assert.deepEqual(loginsIn(seen), [header(secret), header(secret)]);
    const echoes = printed.trim().split("\n").map((line) => JSON.parse(line));
    assert.deepEqual(echoes.map(({ authorization, decoded }) => [authorization, decoded]), Array(3).fill([header(standIn), standIn]));
  }
});

it("it goes to no other host, and not in the clear unless its port is named", async (test) => {
  const server = await new Workspace(test, settingsFor("far.example", "other.example:8000")).serve();
  const standIn = await server.output("printf %s $TOKEN");
  const seen = watchFarSide();
  await server.output(`${withToken} https://other.example http://far.example http://other.example:8000`);
  assert.deepEqual(loginsIn(seen), [standIn, standIn, secret].map((token) => `Bearer ${token}`));
  const issuerOf = (name) => server.output(`curl -sv https://${name} 2>&1 | grep issuer:`);
  assert.match(await issuerOf("other.example"), /CN=authority/);
  assert.match(await issuerOf("far.example"), /CN=Bulkhead sandbox/);
  assert.equal(await server.output("head -1 < /dev/tcp/far.example/7000"), "hello\n");
});

it("it goes to no server that cannot be verified, nor to a neighbour at the same address", async (test) => {
  const server = await new Workspace(test, settingsFor("far.example", "wrong-name.example")).serve();
  const seen = watchFarSide();
  const attempts = {
    "-k https://far.example:8443": /could not be verified.*self-signed/,
    "https://wrong-name.example": /could not be verified.*mismatch/,
    "https://far.example -H 'Host: other.example'": /not plainly for this host/,
    "https://far.example --request-target https://other.example/": /not plainly for this host/,
  };
  for (const [words, cause] of Object.entries(attempts)) {
    const result = await server.run(`${withToken} ${words}`);
    assert.match(result.stdout, cause);
    assert.match(result.blocked[0].remedy, cause);
  }
  assert.deepEqual(loginsIn(seen), []);
});

it("an authority that commands can write vouches for no server that gets it", async (test) => {
  const place = new Workspace(test, settingsFor("far.example"));
  place.write("root/ours.pem", readFileSync(place.env.SSL_CERT_FILE));
  place.env.SSL_CERT_FILE = join(place.root, "ours.pem");
  assert.match((await (await place.serve()).run(`${withToken} https://far.example`)).stdout, /could not be verified/);
});

it("a response that could hide it is held back", async (test) => {
  const server = await new Workspace(test, settingsFor("far.example")).serve();
  const { stdout } = await server.run(`${withToken} --compressed https://far.example/gzip`);
  assert.match(stdout, /compressed its response/);
});

it("it goes into no header that servers store", async (test) => {
  const server = await new Workspace(test, settingsFor("far.example")).serve();
  const seen = watchFarSide();
  await server.output('curl -sS https://far.example -H "X-Api-Key: $TOKEN" -H "Content-Type: $TOKEN" -H "X-Amz-Meta-A: $TOKEN" -A $TOKEN');
  const { headers } = seen().find((each) => each.headers);
  assert.deepEqual(Object.keys(headers).filter((name) => headers[name] === secret), ["x-api-key"]);
});

it("a right guess at its start looks like a wrong one", async (test) => {
  const server = await new Workspace(test, settingsFor("far.example")).serve();
  const chunksFor = async (guess) => (await server.output(`curl -sS --raw 'https://far.example/say?text=${"x".repeat(200)}${guess}' | tr -d '\\r'`)).split("\n").map(({ length }) => length);
  assert.deepEqual(await chunksFor(secret.slice(0, 5)), await chunksFor("wrong"));
});

it("no command can stand in for the machine's service that gets it", async (test) => {
  const server = await new Workspace(test, settingsFor("localhost:4873")).serve();
  const job = await server.start("python3 -m http.server -b 127.0.0.2 4873", "Serving|already in use");
  assert.throws(() => sh("curl -s 127.0.0.1:4873 || curl -s 127.0.0.2:4873"), { status: 7 }, job.shown);
});

it("HTTP works as before: uploads, HEAD, kept connections and WebSockets", async (test) => {
  const server = await new Workspace(test, settingsFor("far.example")).serve();
  const upload = "head -c 3000000 /dev/zero | curl -sS https://far.example/count -X POST";
  assert.equal(await server.output(`${upload} --data-binary @-; ${upload} -T -`), "30000003000000");
  assert.equal(await server.output("curl -sSI -o /dev/null -o /dev/null -w '%{num_connects}' https://far.example/echo https://far.example/echo"), "10");
  assert.equal(await server.output("curl -sS -0 https://far.example; wget -qO- https://far.example"), "far\nfar\n");
  const socket = `https.get("https://far.example", { headers: { Connection: "Upgrade", Upgrade: "websocket", Authorization: process.env.TOKEN } })
    .on("upgrade", (response, socket, first) => { let all = first.toString("latin1"); socket.write("go on"); socket.on("data", (part) => {
      if ((all += part.toString("latin1")).length >= process.env.TOKEN.length + 2) process.exit(all.slice(2) === process.env.TOKEN ? 0 : 1); }); })`;
  await server.output(`node -e '${socket}'`);
});

it("git pushes and npm publishes with it, with no settings of their own", async (test) => {
  sh("git init -q --bare -b main www/pushed.git");
  const place = new Workspace(test, settingsFor("far.example"));
  place.write(".npmrc", "registry=https://far.example/npm\r\n");
  const server = await place.serve();
  await server.output("git init -q; head -c 3000000 /dev/urandom > big; git add .; git commit -qm pushed; git push -q https://far.example/pushed.git main");
  assert.equal(sh("git -C www/pushed.git log --format=%s"), "pushed\n");
  await server.output(`git clone -q https://far.example/pushed.git copy; cmp big copy/big
    mkdir lib; cd lib; echo '{"name": "lib", "version": "1.0.0"}' > package.json; npm publish; npm publish --registry https://far.example`);
  for (const path of ["npm/lib", "lib"]) assert.equal(JSON.parse(readFileSync(join(www, path))).name, "lib");
});

it("it is nowhere that a command can read, and only its own workspace trusts the gate", async (test) => {
  const place = new Workspace(test, settingsFor("far.example").replace(`file:${folder}/secret`, "env:PLAIN_NAME"), { PLAIN_NAME: secret });
  const server = await place.serve();
  await server.start(`${withToken} https://far.example; sleep 600`, "far");
  const pattern = `'${secret.slice(0, -1)}[${secret.at(-1)}]'`;
  const search = await server.run(`grep -rlas ${pattern} /proc/[0-9]*/environ ~ "\${TMPDIR:-/tmp}/" $SSL_CERT_FILE ${place.state}; cat ${place.state}/sandboxes/*/authority.key`);
  assert.equal(search.stdout, "");
  const authorityOf = (each) => each.output("tail -n 4 $SSL_CERT_FILE");
  assert.notEqual(await authorityOf(server), await authorityOf(await new Workspace(test, settingsFor("far.example")).serve()));
});

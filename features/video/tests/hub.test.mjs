// The Tool Hub through the official clients, which hold each result to its schema.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { it } from "node:test";
import { clientKinds } from "../../../tests/interop/support/clients.mjs";
import { Desk } from "../../../tests/interop/support/desk.mjs";
import { program } from "../../../tests/interop/support/host.mjs";
import { Server } from "../../../tests/interop/support/server.mjs";

/** The clients let a field pass that the schema does not declare. */
function assertDeclared(value, schema, path) {
  assert.ok(schema, `${path} is not in the output schema`);
  if (typeof value !== "object") return;
  for (const [key, inner] of Object.entries(value)) assertDeclared(inner, schema.items ?? schema.properties[key], `${path}.${key}`);
}

async function connect(desk, kind) {
  const args = ["tool", "serve-mcp", "--root", desk.root, ...desk.flags];
  const server = await Server.start(kind, kind.newTransport({ command: program, args, stderr: "ignore" }));
  desk.endings.push(() => server.close());
  const { tools } = await server.client.listTools();
  return async (name, given, more) => {
    for (;;) {
      const tool = tools.find((each) => each.name === `video_${name}`);
      const { content, structuredContent, _meta } = await kind.callTool(server.client, { name: tool.name, arguments: given }, more);
      const fields = structuredContent ?? _meta["bulkhead/result"];
      assertDeclared(fields, tool.outputSchema ?? tool._meta["bulkhead/outputSchema"], name);
      if (fields.state !== "running") return { content, ...fields };
    }
  };
}

function makeTalk(folder) {
  writeFileSync(join(folder, "words.srt"), "1\n00:00:01,000 --> 00:00:02,500\nGood morning\n\n2\n00:00:04,500 --> 00:00:05,500\n![Good](night)\n");
  const caption = (text, when) => `drawtext=font=DejaVu Sans:text=${text}:fontsize=64:x=80:y=140:enable='${when}(t,3)'`;
  const inputs = ["-f", "lavfi", "-i", "color=white:s=640x360:d=6:r=5", "-f", "lavfi", "-i", "sine=d=6", "-i", "words.srt"];
  const output = ["-vf", `${caption("HARBOUR", "lt")},${caption("LANTERN", "gte")}`, "-c:s", "mov_text", "talk.mp4"];
  execFileSync("ffmpeg", ["-v", "error", ...inputs, ...output], { cwd: folder });
}

for (const kind of clientKinds) {
  it(`a video goes from probe to timeline with ${kind.name}`, { timeout: 300_000 }, async (test) => {
    const desk = new Desk(test, "");
    makeTalk(desk.root);
    desk.run("tool", "pin");
    const call = await connect(desk, kind);
    const path = "talk.mp4";

    const probed = await call("probe", { path });
    assert.equal(probed.duration_seconds, 6);
    assert.deepEqual(probed.streams.map(({ type }) => type), ["video", "audio", "subtitle"]);
    const [audio] = (await call("extract_audio", { path })).artifacts;
    assert.equal(Math.round(audio.size / 32_000), 6);
    const { folder } = await call("extract_frames", { path, times: [3.2, 2.6] });
    const read = await call("ocr_frames", { path: folder });
    assert.deepEqual(read.frames.map(({ time_seconds, text }) => [time_seconds, text]), [[2.6, "HARBOUR"], [3.2, "LANTERN"]]);
    const seen = await call("inspect_frames", { path: read.folder });
    assert.deepEqual(seen.content.map(({ mimeType }) => mimeType), [undefined, "image/jpeg", "image/jpeg"]);
    assert.match(seen.content[0].text, /untrusted[^]*00:00:03.200 \S+ \| LANTERN/);
    assert.deepEqual((await call("transcript", { path })).segments[0], { start_seconds: 1, end_seconds: 2.5, text: "Good morning" });
    const { provenance } = await call("summarize_timeline", { path, subtitles: "words.srt", skip_ocr: true });
    assert.deepEqual([provenance.input.path, provenance.subtitles.path], [path, "words.srt"]);

    const steps = [];
    const merged = await call("summarize_timeline", { path, interval_seconds: 2 }, { onprogress: ({ message }) => steps.push(message) });
    assert.deepEqual(
      merged.timeline.map((each) => `${each.time_seconds} ${each.text ?? each.kind}`),
      ["0 frame", "0 HARBOUR", "1 Good morning", "2 frame", "4 frame", "4 LANTERN", "4.5 ![Good](night)"],
    );
    assert.ok(steps.some((step) => / frame \d of 3$/.test(step)));
    assert.equal(merged.untrusted, true);
    const page = merged.artifacts.find(({ type }) => type === "text/markdown");
    assert.match(readFileSync(join(desk.root, page.path), "utf8"), /`00:00:04.500` \*\*speech\*\* !\\\[Good\\\]/);
  });
}

it("a download needs its approval, and stays on the approved origin", { timeout: 120_000 }, async (test) => {
  const desk = new Desk(test, "governance.hub_download_enabled = true\nhub.max_input_bytes = 1000");
  const asked = [];
  const listen = async (routes) => {
    const server = createServer((request, response) => {
      asked.push(request.url);
      const [status, headers, body] = routes[request.url] ?? [404, {}];
      response.writeHead(status, headers).end(body);
    }).listen(0, "127.0.0.1");
    desk.endings.push(() => server.close());
    await once(server, "listening");
    return `http://127.0.0.1:${server.address().port}`;
  };
  const video = { "Content-Type": "video/mp4" };
  const elsewhere = await listen({ "/other": [200, video, "other"] });
  const origin = await listen({
    "/a/start?key=zebra": [302, { Location: "../b/hop#part" }],
    "/b/hop": [302, { Location: "?next" }],
    "/b/hop?next": [302, { Location: "/a/film.mp4" }],
    "/a/film.mp4": [200, video, "film"],
    "/away": [307, { Location: `${elsewhere}/other` }],
    "/sly": [302, { Location: `${elsewhere.slice(5)}/other` }],
    "/loop": [301, { Location: "/loop" }],
    "/page": [200, { "Content-Type": "text/html" }, "<p>"],
    "/packed": [200, { ...video, "Content-Encoding": "gzip" }, "x"],
    "/subtitles": [200, { "Content-Type": "text/vtt" }, "WEBVTT"],
    "/large": [200, video, "x".repeat(1001)],
  });
  const call = await connect(desk, clientKinds[0]);
  const fetchApproved = async (target) => {
    const before = asked.length;
    const { error } = await call("download", { url: origin + target });
    assert.equal(error.class, "denied");
    assert.equal(asked.length, before);
    execFileSync("sh", ["-c", `"$0"${error.message.slice(error.message.indexOf(" approval issue"))}`, program]);
    return call("download", { url: origin + target });
  };

  const [film] = (await fetchApproved("/a/start?key=zebra")).artifacts;
  assert.equal(readFileSync(join(desk.root, film.path), "utf8"), "film");
  assert.match(film.path, /download\.mp4$/);
  assert.equal((await call("download", { url: `${origin}/a/start?key=zebra` })).reused, true);
  const faults = [["/away", /only .* was approved/], ["/away", /only/], ["/sly", /only/], ["/loop", /more than 5/], ["/page", /not media/], ["/large", /limit/], ["/packed", /gzip/], ["/none", /404/]];
  for (const [target, cause] of faults) assert.match((await fetchApproved(target)).error.message, cause);
  assert.ok(!asked.includes("/other"));
  assert.equal(readdirSync(join(desk.root, ".bulkhead/video")).length, 2);
  assert.match((await fetchApproved("/subtitles")).artifacts[0].path, /download\.vtt$/);
  assert.throws(() => execFileSync("grep", ["-rq", "zebra", desk.state]), { status: 1 });
});

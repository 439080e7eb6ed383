// How many streams, segments and redirects an input may have.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";

import { Rig } from "../../../../tests/limits/support/rig.mjs";
import { KiB, times, tryLimits } from "../../../../tests/limits/support/rows.mjs";

function hub(test, settings) {
  const rig = new Rig(test, settings);
  rig.run("tool", "pin");
  return { rig, checks: rig.checks, mcp: rig.serve(["tool", "serve-mcp"]) };
}

/** Repeats a call until its job has ended. */
async function outcome({ mcp }, tool, args) {
  for (;;) {
    const fields = await mcp.attempt(`video_${tool}`, args);
    if (fields.state !== "running") return fields;
  }
}

function probeStreams(given, count) {
  given.rig.bash(`ffmpeg -v error -f lavfi -i sine=d=0.1:r=8000 ${"-map 0 ".repeat(count)} -c:a pcm_s16le many.mkv`);
  return outcome(given, "probe", { path: "many.mkv" });
}

function transcriptOf(given, cues, args) {
  const time = (ms) => new Date(ms).toISOString().slice(11, 23);
  given.rig.write({ "cues.vtt": `WEBVTT\n\n${cues.map((words, index) => `${time(index * 100)} --> ${time(index * 100 + 90)}\n${words}\n\n`).join("")}` });
  return outcome(given, "transcript", { path: "cues.vtt", ...args });
}

const numbered = (count) => times(count, (index) => `Words ${index}`);
const partsOf = async (given, words) => (await transcriptOf(given, [words])).segments.map(({ text }) => text);

async function downloadAfter(given, redirects) {
  const server = createServer(({ url }, response) => {
    const left = parseInt(url.slice(1));
    if (left > 0) response.writeHead(302, { Location: `/${left - 1}.mp4` }).end();
    else response.writeHead(200, { "Content-Type": "video/mp4" }).end("film");
  }).listen(0, "127.0.0.1");
  given.rig.endings.push(() => server.close().closeAllConnections());
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}/${redirects}.mp4`;
  const { message } = (await outcome(given, "download", { url })).error;
  const wanted = ["--action", "--target", "--hash"].flatMap((flag) => [flag, message.match(`${flag} '?([^ ']+)`)[1]]);
  given.rig.run("approval", "issue", ...wanted, "--reason", "wanted");
  return outcome(given, "download", { url });
}

tryLimits(hub, [
  {
    limit: "media has 100 streams",
    within: async (given) => assert.equal((await probeStreams(given, 100)).streams.length, 100),
    past: async (given) => assert.match((await probeStreams(given, 101)).error.message, /over 100 streams/),
  },
  {
    limit: "subtitles have 100,000 segments",
    async within(given) {
      const { total, segments } = await transcriptOf(given, numbered(100_000), { offset: 99_999 });
      assert.deepEqual([total, segments[0].text], [100_000, "Words 99999"]);
    },
    past: async (given) => assert.match((await transcriptOf(given, numbered(100_001))).error.message, /over 100000 segments/),
  },
  {
    limit: "a segment has 8 KiB, and a longer cue is parted between characters",
    within: async (given) => assert.deepEqual(await partsOf(given, "é".repeat(4 * KiB)), ["é".repeat(4 * KiB)]),
    past: async (given) => assert.deepEqual(await partsOf(given, `x${"é".repeat(4 * KiB)}`), [`x${"é".repeat(4 * KiB - 1)}`, "é"]),
  },
  {
    limit: "a download follows 5 redirects",
    settings: "governance.hub_download_enabled = true",
    within: async (given) => assert.equal(given.rig.read((await downloadAfter(given, 5)).artifacts[0].path), "film"),
    past: async (given) => assert.match((await downloadAfter(given, 6)).error.message, /more than 5 times/),
  },
]);

// How large the media may be, and how much may be asked of it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";

import { Rig } from "../../../../tests/limits/support/rig.mjs";
import { MiB, times, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { argumentsOf, shapeRows, toolsOf } from "../../../../tests/limits/support/schema-rows.mjs";

const serving = ["tool", "serve-mcp"];
const path = "clip.mkv";

const inputs = ["color=white:s=32x18:d=4:r=20", "sine=d=3:r=8000"].flatMap((source) => ["-f", "lavfi", "-i", source]);
const clip = execFileSync("ffmpeg", ["-v", "error", ...inputs, "-c:v", "mjpeg", "-c:a", "pcm_s16le", "-f", "matroska", "-"]);

function hub(test, settings) {
  const rig = new Rig(test, settings);
  rig.write({ [path]: clip });
  rig.run("tool", "pin");
  return { rig, checks: rig.checks, mcp: rig.serve(serving) };
}

/** Repeats a call until its job has ended. */
async function outcome({ mcp }, tool, args) {
  for (;;) {
    const fields = await mcp.attempt(`video_${tool}`, { path, ...args });
    if (fields.state !== "running") return fields;
  }
}

const refusalOf = async (...call) => (await outcome(...call)).error?.message ?? "It was accepted.";

const usualCall = (_, tool) => (tool === "video_download" ? { url: "http://127.0.0.1/clip.mkv" } : { path });

const ceilingRow = ({ tool, name, ceiling }) => ({
  limit: `${tool}: ${name} is at most ${ceiling}`,
  async past(given) {
    const errorClass = name.endsWith("_ms") ? "timeout_over_limit" : "invalid_argument";
    await given.mcp.refuses(errorClass, new RegExp(`${ceiling}`), tool, { ...usualCall(given, tool), [name]: ceiling + 1 });
  },
});

/** Tools share their arguments, and one try of each is enough. */
const all = argumentsOf(await toolsOf(serving)).filter(({ name }, index, list) => list.findIndex((each) => each.name === name) === index);

const cue = (second) => {
  const time = (ms) => new Date(ms).toISOString().slice(11, 23);
  return `${time(second * 1000)} --> ${time(second * 1000 + 900)}\nWords ${second}\n\n`;
};

tryLimits(hub, [
  ...all.filter(({ ceiling }) => ceiling).map(ceilingRow),
  ...shapeRows(all, usualCall),
  {
    limit: "a call gives up to 240 frames",
    async within(given) {
      // Ten times the 8 that a model looks at. Each takes a run of ffmpeg, so 240 would take 20 seconds.
      const { folder } = await outcome(given, "extract_frames", { max_frames: 240, interval_seconds: 0.05, width: 32 });
      assert.equal(readdirSync(join(given.rig.root, folder)).filter((name) => name.endsWith(".jpg")).length, 80);
    },
    past: async (given) => assert.match(await refusalOf(given, "extract_frames", { times: times(241, (index) => index / 100) }), /240/),
  },
  {
    limit: "sound has 2 channels at 48000 Hz, and a frame 3840 pixels",
    async within(given) {
      const { channels, sample_rate } = await outcome(given, "extract_audio", { channels: 2, sample_rate: 48_000 });
      assert.deepEqual([channels, sample_rate], [2, 48_000]);
      assert.equal((await outcome(given, "extract_frames", { times: [1], width: 3840 })).frames.length, 1);
    },
    past: async (given) => assert.match(await refusalOf(given, "extract_audio", { channels: 3 }), /at most 2/),
  },
  {
    limit: "media has hub.max_input_bytes",
    settings: `hub.max_input_bytes = ${clip.length}`,
    within: async (given) => assert.equal((await outcome(given, "probe")).streams.length, 2),
    async past(given) {
      given.rig.write({ [path]: Buffer.concat([clip, Buffer.alloc(1)]) });
      assert.match(await refusalOf(given, "probe"), /max_input_bytes/);
    },
  },
  {
    limit: "media lasts hub.max_duration_ms",
    settings: "hub.max_duration_ms = 2900",
    past: async (given) => assert.match(await refusalOf(given, "extract_audio"), /max_duration_ms/),
  },
  {
    limit: "subtitles may have 20,000 cues, but not any size",
    async within(given) {
      given.rig.write({ "long.vtt": `WEBVTT\n\n${times(20_000, cue).join("")}` });
      const { total, segments } = await outcome(given, "transcript", { path: "long.vtt", offset: 19_999 });
      assert.deepEqual([total, segments[0].text], [20_000, "Words 19999"]);
    },
    async past(given) {
      given.rig.write({ "long.vtt": "WEBVTT\n\n".padEnd(8 * MiB + 1, cue(1)) });
      assert.match(await refusalOf(given, "transcript", { path: "long.vtt" }), /8 MiB|8388608/);
    },
  },
]);

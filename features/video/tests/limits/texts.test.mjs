// How much text a frame, a result and a worker's last line may have, and how far subtitles are looked for.
import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { Rig } from "../../../../tests/limits/support/rig.mjs";
import { KiB, MiB, times, tryLimits } from "../../../../tests/limits/support/rows.mjs";

/** A script stands in for tesseract, since no small picture has so much text. */
function hub(test) {
  const rig = new Rig(test);
  rig.bash("ffmpeg -v error -f lavfi -i color=white:s=32x18:r=1:d=2 -c:v mjpeg film.mkv");

  function start({ language = "eng", text = "" } = {}) {
    const bin = join(rig.folder, "bin");
    mkdirSync(bin);
    writeFileSync(join(bin, "tesseract"), `#!/bin/sh\ncase $1 in\n--version) echo tesseract 5;;\n--list-langs) echo Languages; echo ${language};;\n*) printf %s '${text}';;\nesac\n`, { mode: 0o755 });
    rig.env.PATH = `${bin}:${rig.env.PATH}`;
    rig.run("tool", "pin");
    const mcp = rig.serve(["tool", "serve-mcp"]);
    return async (tool, args) => {
      for (;;) {
        const fields = await mcp.attempt(`video_${tool}`, { path: "film.mkv", ...args });
        if (fields.state !== "running") return fields;
      }
    };
  }
  return { rig, start, checks: rig.checks };
}

const readAs = async ({ start }, text) => (await start({ text })("ocr_frames", { times: [0] })).frames[0].text;

/** That many files are named after the film, and its subtitles sort last. */
function transcriptAmong({ rig, start }, count) {
  rig.write({ "film.srt": "1\n00:00:00,000 --> 00:00:01,000\nHello\n", empty: "" });
  rig.link("empty", times(count - 2, (index) => `film.${index}.png`));
  return start()("transcript");
}

async function complaintOf({ start }, bytes) {
  const language = "x".repeat(bytes - 'invalid_argument: The language "eng" is not installed. These are: .'.length);
  const { error } = await start({ language })("ocr_frames", { times: [0] });
  assert.equal(error.class, "invalid_argument");
  return error.message;
}

/** Pads a stored result, and repeats its call. */
async function sizeAfterReuse({ rig, start }, bytes) {
  const call = start();
  const { folder, frames } = await call("extract_frames", { times: [0] });
  const file = join(rig.root, folder, "result.json");
  appendFileSync(file, " ".repeat(bytes - statSync(file).size));
  const again = await call("extract_frames", { times: [0] });
  assert.deepEqual(again.frames, frames, again.error?.message);
  return statSync(file).size;
}

tryLimits(hub, [
  {
    limit: "a frame has 8 KiB of text, and a longer one is cut between characters",
    within: async (given) => assert.equal(await readAs(given, "é".repeat(4 * KiB)), "é".repeat(4 * KiB)),
    past: async (given) => assert.equal(await readAs(given, `x${"é".repeat(4 * KiB)}`), `x${"é".repeat(4 * KiB - 1)}...`),
  },
  {
    limit: "subtitles are found among any number of files",
    within: async (given) => assert.equal((await transcriptAmong(given, 10_000)).segments[0].text, "Hello"),
  },
  {
    limit: "a worker's last line has 4,000 bytes",
    within: async (given) => assert.match(await complaintOf(given, 4000), /^The language .*x\.$/),
    past: async (given) => assert.match(await complaintOf(given, 40_000), /^The language .*x\.\.\.$/),
  },
  {
    limit: "a stored result has 64 MiB, and a larger one is made anew",
    within: async (given) => assert.equal(await sizeAfterReuse(given, 64 * MiB), 64 * MiB),
    past: async (given) => assert.ok((await sizeAfterReuse(given, 64 * MiB + 1)) < MiB),
  },
]);

// How long the media, its job and a download's approval may last.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

import { clocked } from "../../../../tests/limits/support/clock.mjs";
import { hour, minute, second, tryTogether } from "../../../../tests/limits/support/time.mjs";

function hub(test, settings) {
  const given = clocked(test, settings);
  given.rig.run("tool", "pin");
  return { ...given, mcp: given.rig.serve(["tool", "serve-mcp"]) };
}

/** Repeats a call until its job has ended. */
async function outcome(mcp, tool, args) {
  for (;;) {
    const fields = await mcp.attempt(tool, args);
    if (fields.state !== "running") return fields;
  }
}

tryTogether(hub, [
  {
    limit: "media lasts 4 hours",
    async run({ mcp, rig }) {
      function firstFrame(ms) {
        const path = `${ms}.mkv`;
        rig.bash(`ffmpeg -v error -f lavfi -i color=white:s=32x18:r=1:d=${ms / second} -c:v mjpeg ${path}`);
        return outcome(mcp, "video_extract_frames", { path, times: [0], width: 32 });
      }
      assert.equal((await firstFrame(4 * hour)).frames.length, 1);
      assert.match((await firstFrame(4 * hour + second)).error.message, /max_duration_ms/);
    },
  },
  {
    limit: "a download's approval is good for 15 minutes",
    settings: "governance.hub_download_enabled = true",
    async run({ mcp, rig }) {
      const server = createServer((_, response) => response.writeHead(200, { "Content-Type": "video/mp4" }).end("film")).listen(0, "127.0.0.1");
      rig.endings.push(() => server.close().closeAllConnections());
      await once(server, "listening");
      const download = (name) => outcome(mcp, "video_download", { url: `http://127.0.0.1:${server.address().port}/${name}` });
      await rig.outlive(15 * minute, {
        async make() {
          for (const name of ["early", "late"]) {
            const [, action, target, hash] = (await download(name)).error.message.match(/--action (\S+) --target '?([^\s']+)'? --hash (\S+)/);
            rig.run("approval", "issue", "--action", action, "--target", target, "--hash", hash, "--reason", "wanted");
          }
        },
        within: async () => assert.equal(rig.read((await download("early")).artifacts[0].path), "film"),
        past: async () => assert.equal((await download("late")).error.class, "denied"),
      });
    },
  },
  {
    // A keeper's clock cannot be moved. The core's rows show that it kills a job at the stored time.
    limit: "a call's job is stored with a limit of 2 hours",
    async run({ mcp, rig }) {
      rig.bash("ffmpeg -v error -f lavfi -i sine=d=1:r=8000 tone.wav");
      assert.equal((await outcome(mcp, "video_probe", { path: "tone.wav" })).streams.length, 1);
      assert.equal(readFileSync(join(rig.state, "store/data.mdb"), "latin1").match(/"timeout_ms":(\d+)/)[1], `${2 * hour}`);
    },
  },
]);

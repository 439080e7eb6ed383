// How long an agent's approval lasts.
import assert from "node:assert/strict";
import { join } from "node:path";

import { ClockedRig } from "../../../../tests/limits/support/clock.mjs";
import { day, tryTogether } from "../../../../tests/limits/support/time.mjs";
import { adapted, sessionId } from "./adapted.mjs";

tryTogether((test) => adapted(test, "", ClockedRig), [
  {
    limit: "--approve lasts 30 days",
    run({ rig, agent }) {
      const write = (content) => agent.request("fs/write_text_file", { sessionId, path: join(rig.root, "a"), content });
      return rig.outlive(30 * day, {
        make: () => rig.run("acp", "policy", "--allow", "all", "--approve", "--reason", "trusted"),
        within: async () => assert.equal((await write("early")).error, undefined),
        async past() {
          assert.match((await write("late")).error.message, /approval issue/);
          assert.equal(rig.read("a"), "early");
        },
      });
    },
  },
]);

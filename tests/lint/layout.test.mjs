import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

const script = fileURLToPath(new URL("layout.mjs", import.meta.url));

const sound = {
  "CMakeLists.txt": "set(core base\n  app)\n",
  "base/net.hpp": '/// A host and a port, as on github. Never /dev/console.\nauto name = url.host.c_str();\n#include <vector>\n',
  "app/server.hpp": '#include "base/net.hpp"\n',
  "runners/slurm/runner.hpp": '#include "app/server.hpp"\n',
  "features/host/host.hpp": '#include "app/server.hpp"\n',
  "features/host/tests/host_test.cpp": '#include "features/host/host.hpp"\n#include "support/server.hpp"\n',
  "features/gateway/gateway.hpp": "",
  "features/mail/mail.hpp": "",
  "cli/main.cpp": '#include "app/server.hpp"\n',
  "cli/wiring.cpp": '#include "features/host/host.hpp"\n#include "runners/slurm/runner.hpp"\nslurm::part();\n',
};

function check(t, files) {
  const cwd = mkdtempSync(join(tmpdir(), "layout-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  for (const [path, text] of Object.entries({ ...sound, ...files })) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const { status, stderr } = spawnSync(process.execPath, [script], { cwd, encoding: "utf8" });
  return { status, stderr };
}

test("a sound layout passes", (t) => assert.deepEqual(check(t, {}), { status: 0, stderr: "" }));

for (const [file, line, complaint] of [
  ["base/a.cpp", '#include "app/server.hpp"', "base includes app, which comes after it"],
  ["base/a.cpp", '#include "../app/server.hpp"', "base includes app, which comes after it"],
  ["base/a.cpp", "#include <app/server.hpp>", "base includes app, which comes after it"],
  ["base/a.cpp", '#include "tests/support/server.hpp"', "base includes a test's header"],
  ["features/host/a.cpp", '#include "cli/commands.hpp"', "features/host includes cli, which comes after it"],
  ["app/a.cpp", '#include "features/host/host.hpp"', "app includes features/host, which only cli/wiring.cpp may"],
  ["cli/a.cpp", '#include "features/host/host.hpp"', "cli includes features/host, which only cli/wiring.cpp may"],
  ["features/mail/a.cpp", '#include "features/host/host.hpp"', "features/mail includes features/host, which only cli/wiring.cpp may"],
  ["features/host/a.cpp", '#include "runners/slurm/runner.hpp"', "features/host includes runners/slurm, which only cli/wiring.cpp may"],
  ["app/a.cpp", "// As Slurm does.", '"Slurm" names runners/slurm'],
  ["app/a.cpp", "int max_upstreams;", '"upstreams" names features/gateway'],
  ["app/a.cpp", '"See host.listen."', '"host.listen" names features/host'],
  ["cli/CMakeLists.txt", "add_dependencies(bulkhead bulkhead-mail)", '"mail" names features/mail'],
]) {
  test(`${file} may not have: ${line}`, (t) =>
    assert.deepEqual(check(t, { [file]: `\n${line}\n` }), { status: 1, stderr: `${file}:2: ${complaint}\n` }));
}

test("a file of the core may not be named after a part", (t) =>
  assert.deepEqual(check(t, { "app/slurm_id.hpp": "" }), { status: 1, stderr: 'app/slurm_id.hpp: "slurm" names runners/slurm\n' }));

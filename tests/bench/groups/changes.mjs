import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { timeEach } from "../support/timing.mjs";

const off = "with changes off";

/** Two sandboxed servers on one root, of which only the first keeps changes. */
async function pairOf(lab, name, root = lab.root) {
  const file = join(lab.folder, "off.toml");
  writeFileSync(file, "changes.enabled = false\n");
  const flags = ["--sandbox", "--root", root];
  return [await lab.bulkhead(`${name}-on`, flags), await lab.bulkhead(`${name}-off`, [...flags, "--config", file])];
}

/** @param {(server: object) => Promise<number[]>} turn */
async function compared(lab, [on, without], rounds, name, turn, maxRatio) {
  const { ours, floor } = await lab.medians(rounds, { ours: () => turn(on) }, { floor: () => turn(without) });
  return { name, value: ours, unit: "ms", versus: { name: off, value: floor }, maxRatio };
}

const run = (server, command) => server.call("shell_run", { command, timeout_ms: 30_000 });

/** @param {(index: number) => string} textOf */
function plant(folder, count, textOf) {
  for (let index = 0; index < count; index++) {
    const inner = join(folder, `${Math.floor(index / 100_000)}`, `${Math.floor(index / 100) % 1000}`);
    if (index % 100 === 0) mkdirSync(inner, { recursive: true });
    writeFileSync(join(inner, `${index}.txt`), textOf(index));
  }
}

const writingNothing = (server) => timeEach(25, () => run(server, "true"));
const distinct = (mark) => (index) => `${mark} ${index}\n`.repeat(60);

async function unpacking(lab, pair) {
  let round = 0;
  // Each round has new contents, or the store would have them all already.
  const turn = (server) => {
    const source = join(lab.folder, "packed");
    plant(source, 10_000, distinct(round++));
    execFileSync("tar", ["cf", join(lab.root, "files.tar"), "--remove-files", "-C", lab.folder, "packed"]);
    execFileSync("sync");
    return timeEach(1, async () => {
      await run(server, "tar xf files.tar");
      await run(server, "rm -r packed");
    });
  };
  return compared(lab, pair, 5, "Unpacking 10,000 files, then deleting them", turn, 2);
}

async function appending(lab, [on]) {
  execFileSync("dd", ["if=/dev/urandom", `of=${join(lab.root, "log")}`, "bs=1M", "count=1024", "conv=fsync", "status=none"]);
  const stored = () => parseInt(execFileSync("du", ["-sk", join(lab.folder, "append-on/changes")], { encoding: "utf8" }));
  await run(on, "true");
  const before = stored();
  const appended = await run(on, "echo line >> log");
  if (!appended.changes.undoable) throw new Error("the append cannot be undone");
  rmSync(join(lab.root, "log"));
  return { name: "Stored for a line appended to 1 GiB", value: stored() - before, unit: "KiB", max: 64 };
}

/** What keeping changes costs, against the same sandbox without it. */
export async function changes(lab) {
  if (lab.turns) return [];
  const pair = await pairOf(lab, "small");
  const building = (server) => {
    rmSync(join(lab.root, "out"), { recursive: true, force: true });
    return timeEach(1, () => run(server, "cmake -S source -B out -DBUILD_GMOCK=OFF >/dev/null && cmake --build out -j2 >/dev/null"));
  };
  cpSync("/usr/src/googletest", join(lab.root, "source"), { recursive: true });
  let edits = 0;
  const editing = (server) => timeEach(10, () => run(server, `echo ${edits++} > file`));
  return [
    await compared(lab, pair, 40, "A command that writes nothing", writingNothing, 1.05),
    await compared(lab, pair, 20, "A command that overwrites one file", editing),
    await compared(lab, pair, 5, "A build of GoogleTest", building, 1.05),
    await unpacking(lab, pair),
    await appending(lab, await pairOf(lab, "append")),
  ];
}

/** The same in large trees, and beside a snapshot in a git repository of its own, as other tools take one. */
export async function trees(lab) {
  if (lab.turns) return [];
  plant(lab.root, 100_000, distinct("file"));
  const git = (...words) => execFileSync("git", [`--git-dir=${join(lab.folder, "shadow")}`, `--work-tree=${lab.root}`, ...words], { env: lab.env });
  const snapshot = () => [git("add", "-A"), git("write-tree")];
  git("init", "-q");
  snapshot();
  execFileSync("sync");
  const [on] = await pairOf(lab, "shadowed");
  let edits = 0;
  const { ours, peer } = await lab.medians(
    10,
    { ours: () => timeEach(5, () => run(on, `echo ${edits++} > file`)) },
    { peer: () => timeEach(1, snapshot) },
  );
  plant(join(lab.root, "more"), 900_000, () => "");
  execFileSync("sync");
  return [
    { name: "A command that overwrites one of 100,000 files", value: ours, unit: "ms", versus: { name: "a shadow git snapshot alone", value: peer } },
    await compared(lab, await pairOf(lab, "large"), 40, "A command that writes nothing, among a million files", writingNothing, 1.05),
  ];
}

import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const parts = Array.from({ length: 40 }, (_, index) => `part${index}`);
const project = {
  Makefile: "CFLAGS = -Wall\nshop: $(patsubst %.c,%.o,$(wildcard src/*.c))\n\t$(CC) -o $@ $^\n",
  "src/price.h": "int price_of(int count);\n",
  "src/price.c": '#include "price.h"\n\nint price_of(int count) {\n  return 7 * count;\n}\n',
  "src/main.c": '#include <stdio.h>\n#include "price.h"\n\nint main(void) {\n  printf("%d\\n", price_of(6));\n}\n',
  ...Object.fromEntries(parts.map((name) => [`src/${name}.c`, `int ${name}(void) { return 1; }\n`])),
};
const edits = [
  { path: "src/price.h", old: "int count", new: "int count, int tax" },
  { path: "src/price.c", old: "int count) {\n  return 7 * count;", new: "int count, int tax) {\n  return 7 * count + taks;" },
  { path: "src/main.c", old: "price_of(6)", new: "price_of(6, 2)" },
];
const fix = { path: "src/price.c", old: "taks", new: "tax" };
const unpack = "tar xf shop.tar";
const slowBuild = "make -B CC='sleep 60; cc'";
const mistake = "rm src/main.c";

/**
 * Each call gives the text of its reply, which must have what the next step depends on.
 * @typedef {(tool: string, args: object, wanted?: RegExp) => Promise<string>} Ask
 * @param {Ask} ask
 */
async function onBulkhead(ask) {
  await ask("shell_run", { command: unpack });
  await ask("fs_search", { pattern: "price_of", context: 1 }, /return 7/);
  await ask("fs_edit", { edits });
  await ask("shell_run", { command: "make" }, /taks.* undeclared/);
  await ask("fs_edit", { edits: [fix] });
  await ask("shell_run", { command: "make && ./shop" }, /^44$/m);
  await ask("job_start", { command: slowBuild, name: "build" });
  await ask("job_cancel", { job_id: "build" }, /cancelled/);
  await ask("job_start", { command: "python3 -qi", name: "repl", interactive: true, until: ">>> $" });
  await ask("job_input", { job_id: "repl", text: "6 * 7\n", eof: true, until: "^\\d+" }, /42/);
  const [change] = (await ask("shell_run", { command: mistake })).match(/chg_\w+/);
  await ask("fs_undo", { change_id: change });
}

/**
 * Its own search takes two calls, so this uses grep. It has no undo, so the file is unpacked and edited again.
 * @param {Ask} ask
 * @param {string} root
 */
async function onDesktopCommander(ask, root) {
  const run = (command, wanted, timeout = 30_000) => ask("start_process", { command, timeout_ms: timeout }, wanted);
  const start = async (command) => Number((await run(command, undefined, 500)).match(/PID (\d+)/)[1]);
  const edit = (each) => ask("edit_block", { file_path: join(root, each.path), old_string: each.old, new_string: each.new });
  await run(unpack);
  await run("grep -rn -C1 price_of src", /return 7/);
  for (const each of edits) await edit(each);
  await run("make", /taks.* undeclared/);
  await edit(fix);
  await run("make && ./shop", /^44$/m);
  await ask("force_terminate", { pid: await start(slowBuild) });
  await ask("interact_with_process", { pid: await start("python3 -qi"), input: "6 * 7" }, /42/);
  await run(mistake);
  await run(`${unpack} src/main.c`);
  await edit(edits[2]);
}

function layOut(lab) {
  const source = join(lab.folder, "source");
  for (const [path, text] of Object.entries(project)) {
    mkdirSync(dirname(join(source, path)), { recursive: true });
    writeFileSync(join(source, path), text);
  }
  rmSync(lab.root, { recursive: true });
  mkdirSync(lab.root);
  execFileSync("tar", ["cf", join(lab.root, "shop.tar"), "-C", source, "Makefile", "src"]);
}

async function costOf(lab, connect, task) {
  layOut(lab);
  const server = await connect();
  const shown = server.tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
  const cost = { calls: 0, replies: 0, definitions: Buffer.byteLength(JSON.stringify(shown)) };
  await task(async (tool, args, wanted = /./) => {
    const text = await server.textOf(tool, args);
    if (!wanted.test(text)) throw new Error(`${tool} did not give ${wanted}: ${text}`);
    cost.calls++;
    cost.replies += Buffer.byteLength(text);
    return text;
  }, lab.root);
  if (!readFileSync(join(lab.root, "src/main.c"), "utf8").includes(edits[2].new)) throw new Error("the mistake was not taken back");
  await server.close();
  return { ...cost, all: cost.definitions + cost.replies };
}

/** What one task costs a model, in calls and in the bytes that it is shown. */
export async function economy(lab) {
  if (lab.turns) return [];
  const ours = await costOf(lab, () => lab.bulkhead(), onBulkhead);
  const theirs = await costOf(lab, () => lab.desktopCommander(), onDesktopCommander);
  const row = (name, field, maxRatio) => ({ name, value: ours[field], versus: { name: "Desktop Commander", value: theirs[field] }, maxRatio });
  return [
    row("Calls for one task", "calls", 0.5),
    row("Bytes shown for it", "all", 0.5),
    row("Of those, tool definitions", "definitions"),
    row("Of those, replies", "replies"),
  ];
}

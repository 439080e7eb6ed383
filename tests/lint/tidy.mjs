// Runs clang-tidy on the files named, skipping each that has passed before with the same headers of ours.
// Most of its time goes on the libraries' headers, so several files are checked as one.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";

const run = (program, args) => promisify(execFile)(program, args, { maxBuffer: 2 ** 28 });
const repo = process.cwd();
const batchSize = 16;
const passed = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "bulkhead-tidy");
const commands = JSON.parse(readFileSync("build/compile_commands.json", "utf8"));
const version = (await run("clang-tidy", ["--version"])).stdout;
const rules = version + readFileSync(".clang-tidy") + readFileSync("tests/.clang-tidy");

/** The flags that decide what a file means. GCC's warnings and precompiled headers are not for clang. */
function flagsFor(file) {
  const entry = commands.find((each) => each.file === resolve(file));
  if (!entry) throw new Error(`${file} is in no CMake target`);
  const flags = entry.command.match(/(?<=\s)(-std=\S+|-D\S+|-I(?!nclude)\S+)/g);
  return flags.map((flag) => flag.replaceAll('\\"', '"'));
}

/**
 * Adds a file and all of ours that it includes. The preprocessor would take minutes to say the same.
 * @param {string} file
 * @param {Map<string, string>} texts
 */
function gather(file, texts = new Map()) {
  if (texts.has(file)) return texts;
  texts.set(file, readFileSync(file, "utf8"));
  for (const [, name] of texts.get(file).matchAll(/^#include "(.+\.hpp)"/gm)) {
    const header = [dirname(file), ".", "tests"].map((folder) => join(folder, name)).find(existsSync);
    if (!header) throw new Error(`${file} includes ${name}, which is not in the repository`);
    gather(header, texts);
  }
  return texts;
}

function fingerprint(file, flags) {
  return createHash("sha256").update(JSON.stringify([rules, `${flags}`.replaceAll(repo, ""), ...gather(file)])).digest("hex");
}

/**
 * @typedef {{file: string, flags: string[], mark: string, text: string, names: string[]}} Source
 * @param {string} file
 * @returns {Source}
 */
function describe(file) {
  const flags = flagsFor(file);
  const text = readFileSync(file, "utf8");
  const declared = text.matchAll(/^(?!using |namespace |TEST_CASE)\w[^(={;\n]*?\s(\w+)(?=\(|\{| [={:]| final)/gm);
  return { file, flags, text, mark: join(passed, fingerprint(file, flags)), names: [...declared].map((match) => match[1]) };
}

/**
 * Files of one layer that are compiled alike, and seem to define no name twice.
 * @param {Source[]} sources
 */
function batchesOf(sources) {
  const layerOf = ({ file }) => file.split("/")[0];
  const batches = [];
  for (const source of sources) {
    const getsAlong = (other) =>
      layerOf(other) === layerOf(source) && `${other.flags}` === `${source.flags}` && !other.names.some((name) => source.names.includes(name));
    const batch = batches.find((each) => each.length < batchSize && each.every(getsAlong));
    if (batch) batch.push(source);
    else batches.push([source]);
  }
  return batches;
}

/**
 * A batch that fails is halved, so only a file by itself is ever blamed.
 * @param {Source[]} batch
 */
async function check(batch) {
  const [{ file, flags }] = batch;
  const joined = join("build/tidy", file);
  mkdirSync(dirname(joined), { recursive: true });
  writeFileSync(joined, batch.map(({ text }) => text).join(""));
  const config = /(^|\/)tests\//.test(file) ? "tests/.clang-tidy" : ".clang-tidy";
  try {
    await run("clang-tidy", ["--quiet", `--config-file=${config}`, batch.length > 1 ? joined : file, "--", ...flags]);
    for (const { mark } of batch) writeFileSync(mark, "");
  } catch (error) {
    if (batch.length > 1) {
      for (const half of [batch.splice(batch.length / 2), batch]) await check(half);
      return;
    }
    console.error(error.stdout || error.message);
    process.exitCode = 1;
  }
}

/** @param {Source[][]} batches */
async function checkOnEveryCore(batches) {
  const worker = async () => {
    while (batches.length > 0) await check(batches.shift());
  };
  await Promise.all(Array.from({ length: availableParallelism() }, worker));
}

mkdirSync(passed, { recursive: true });
const sources = process.argv.slice(2).map(describe);
await checkOnEveryCore(batchesOf(sources.filter(({ mark }) => !existsSync(mark))));
rmSync("build/tidy", { recursive: true, force: true });

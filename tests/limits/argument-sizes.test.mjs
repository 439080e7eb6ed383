// How long a text and a list may be, where no schema says so.
import assert from "node:assert/strict";

import { served } from "./support/rig.mjs";
import { KiB, MiB, times, tryLimits } from "./support/rows.mjs";

/** `use` gives arguments of that size, a `check` that all of them counted, and perhaps one that a refusal did nothing. */
function sizeRow(tool, name, most, unit, use) {
  const words = new RegExp(`\`${name}\`.*\\b${most}\\b`);
  return {
    limit: `${tool}: ${name} has ${most} ${unit}`,
    async within(given) {
      const { args, check } = await use(most, given);
      await check(await given.mcp.call(tool, args));
    },
    async past(given) {
      const { args, checkUntouched } = await use(most + 1, given);
      await given.mcp.refuses("invalid_argument", words, tool, args);
      await checkUntouched?.();
    },
  };
}

function filesOf(rig, count) {
  const paths = times(count, (index) => `${index}.txt`);
  rig.write(Object.fromEntries(paths.map((path) => [path, "needle\n"])));
  return paths;
}

const matching = (count) => ({ matches }) => assert.equal(matches.length, count);
const printing = (text) => ({ stdout }) => assert.equal(stdout, text);

/** Only its end matches. */
const patternOf = (bytes) => "|needle".padStart(bytes, "x");
const globOf = (bytes) => ",0}.txt".padStart(bytes - 1, "x").padStart(bytes, "{");

tryLimits(served, [
  sizeRow("fs_read_many", "paths", 100, "items", (count, { rig }) => ({
    args: { paths: filesOf(rig, count) },
    check: ({ files }) => assert.deepEqual(files.map(({ text }) => text), Array(count).fill("needle\n")),
  })),
  sizeRow("fs_edit", "edits", 100, "items", (count, { rig }) => {
    const text = times(count, (index) => `old ${index}\n`).join("");
    rig.write({ "a.txt": text });
    return {
      args: { path: "a.txt", edits: times(count, (index) => ({ old: `old ${index}\n`, new: `new ${index}\n` })) },
      check: () => assert.equal(rig.read("a.txt"), text.replaceAll("old", "new")),
      checkUntouched: () => assert.equal(rig.read("a.txt"), text),
    };
  }),
  sizeRow("fs_undo", "paths", 1000, "items", async (count, { mcp, rig }) => {
    const paths = filesOf(rig, 1001);
    const { change_id } = (await mcp.finish({ command: "rm *.txt" })).changes;
    const assertRestored = (files) => rig.bash(`[ $(ls | wc -l) = ${files} ]`);
    return { args: { change_id, paths: paths.slice(0, count) }, check: () => assertRestored(count), checkUntouched: () => assertRestored(0) };
  }),
  ...["paths", "globs"].map((name) =>
    sizeRow("fs_search", name, 32, "items", (count, { rig }) => ({ args: { pattern: "needle", [name]: filesOf(rig, 40).slice(0, count) }, check: matching(count) })),
  ),
  ...Object.entries({ pattern: [4 * KiB, patternOf], glob: [KiB, globOf], globs: [KiB, (bytes) => [globOf(bytes)]] }).map(([name, [most, make]]) =>
    sizeRow("fs_search", name, most, "bytes", (bytes, { rig }) => {
      filesOf(rig, 1);
      return { args: { [name]: make(bytes) }, check: matching(1) };
    }),
  ),
  sizeRow("job_output", "grep", 4 * KiB, "bytes", async (bytes, { mcp }) => ({
    args: { job_id: (await mcp.finish({ command: "echo hay; echo needle" })).job_id, grep: patternOf(bytes) },
    check: ({ text }) => assert.match(text, /^[^h]*needle\n$/),
  })),
  sizeRow("job_status", "job_ids", 32, "items", async (count, { mcp }) => {
    const [running, ended] = [await mcp.call("job_start", { command: "sleep 300" }), await mcp.finish({ command: "true" })];
    const job_ids = [...Array(count - 1).fill(running.job_id), ended.job_id];
    return { args: { job_ids }, check: ({ job_id }) => assert.equal(job_id, ended.job_id) };
  }),
  sizeRow("shell_run", "command", 4 * MiB, "bytes", (bytes) => ({ args: { command: `: ${"; echo end".padStart(bytes - 2, "x")}` }, check: printing("end\n") })),
  sizeRow("shell_run", "env", 128 * KiB - 1, "bytes in an item", (bytes) => ({
    args: { command: "printenv V | wc -c", env: ["V=".padEnd(bytes, "x")] },
    check: printing(`${bytes - 1}\n`),
  })),
  sizeRow("shell_run", "shell", 64, "bytes", (bytes, { mcp }) => {
    const shell = "s".repeat(bytes);
    return { args: { command: "export KEPT=yes", shell }, check: async () => printing("yes\n")(await mcp.call("shell_run", { command: "echo $KEPT", shell })) };
  }),
]);

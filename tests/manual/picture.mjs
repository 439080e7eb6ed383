// Draws the README's picture from what the program prints.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { program } from "../interop/support/host.mjs";
import { checkout, inEmptyHome } from "./support.mjs";

const steps = [
  ["An agent deletes a folder, and the result says so.", "bulkhead call shell_run command='rm -rf src'"],
  ["You take it back.", "bulkhead undo"],
  ["", "ls src"],
];
const lineHeight = 22;

/**
 * @param {string} text
 * @param {string} colour
 * @param {number} row
 */
const lineOf = (text, colour, row) =>
  `<text x="20" y="${(row + 1.5) * lineHeight}" fill="${colour}">${text.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</text>`;

const picture = inEmptyHome("", (options) => {
  const cwd = join(options.cwd, "shop");
  mkdirSync(join(cwd, "src"), { recursive: true });
  for (const name of ["cart.py", "main.py"]) writeFileSync(join(cwd, "src", name), "pass\n");
  const env = { ...options.env, PATH: `${dirname(program)}:/usr/bin:/bin` };
  const lines = steps.flatMap(([remark, command]) => [
    ...(remark ? [[`# ${remark}`, "#9da8b6"]] : []),
    [`$ ${command}`, "#7fb0ff"],
    ...execFileSync("bash", ["-c", command], { ...options, cwd, env }).trimEnd().split("\n").map((line) => [line, line.startsWith("[changes") ? "#f0b152" : "#e4e8ed"]),
  ]);
  const width = 40 + Math.ceil(8.5 * Math.max(...lines.map(([text]) => text.length)));
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${(lines.length + 1.5) * lineHeight}" font-family="ui-monospace, 'DejaVu Sans Mono', monospace" font-size="14">`,
    '<rect width="100%" height="100%" rx="8" fill="#191d23"/>',
    ...lines.map(([text, colour], row) => lineOf(text, colour, row)),
    "</svg>\n",
  ].join("\n");
});
writeFileSync(`${checkout}docs/undo.svg`, picture);

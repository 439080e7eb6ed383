// The reference for commands, from `--help`.
import { execFileSync } from "node:child_process";
import { program } from "../interop/support/host.mjs";
import { captures, code, prose, sharedLines } from "./support.mjs";

/**
 * @typedef {object} Option An option, or a positional argument, which has no flags.
 * @property {string[]} flags
 * @property {string} usage As in `--root DIR...`.
 * @property {boolean} isRequired
 * @property {string} meaning
 *
 * @typedef {object} Command
 * @property {string} name As in `jobs list`; empty for the program itself.
 * @property {string} summary
 * @property {boolean} runs False if it only groups others.
 * @property {string[]} subcommands
 * @property {Option[]} options
 */

/** CLI11 starts each meaning at this column, on the next line if need be. */
const meaningColumn = 30;

/**
 * @param {string} entry
 * @returns {Option}
 */
function parseOption(entry) {
  const [label, meaning] = entry.includes("\n") ? entry.split("\n") : [entry.slice(0, meaningColumn), entry.slice(meaningColumn)];
  const [names, value = ""] = label.replace(/:[A-Z]+| \.{3}| (REQUIRED|Needs:|Excludes:).*/g, "").trim().split(" ");
  const flags = names.startsWith("-") ? names.split(",") : [];
  const usage = flags.length > 0 ? `${flags.join("|")} ${value}`.trim() : names.toUpperCase();
  return { flags, usage: usage + (label.includes(" ...") ? "..." : ""), isRequired: label.includes("REQUIRED"), meaning: meaning.trim() };
}

/**
 * A command and all that are below it.
 * @param {string[]} words
 * @returns {Command[]}
 */
export function explore(words = []) {
  const help = execFileSync(program, [...words, "--help"], { encoding: "utf8" });
  /** @param {string} title */
  const entries = (title) => captures(help.split("\n\n").find((part) => part.startsWith(title)) ?? "", /^( {2}\S.*(?:\n {3}.*)?)/gm);
  const subcommands = entries("Subcommands:").map((entry) => entry.trim().split(" ")[0]);
  const options = [...entries("Options:"), ...entries("Positionals:")].map(parseOption);
  const command = { name: words.join(" "), summary: help.split("\n")[0], runs: !/^Usage:.* SUBCOMMAND$/m.test(help), subcommands, options };
  return [command, ...subcommands.flatMap((each) => explore([...words, each]))];
}

export function commandsPage() {
  const commands = explore().filter(({ runs }) => runs);
  /** @param {Option} option */
  const describe = ({ usage, meaning }) => `- ${code(usage)}: ${prose(meaning)}`;
  const described = commands.map(({ options }) => options.map(describe));
  const universal = sharedLines(described, commands.length);
  const shared = sharedLines(described, 4).filter((line) => !universal.includes(line));

  const sections = commands.map(({ name, summary, options }) => {
    const own = options.filter((option) => !universal.includes(describe(option)));
    const synopsis = ["bulkhead", name, ...own.map(({ usage, isRequired }) => (isRequired ? usage : `[${usage}]`))].join(" ");
    return [`## ${name}`, code(synopsis), `${prose(summary)}.`, own.map(describe).filter((line) => !shared.includes(line)).join("\n")];
  });
  return [
    "Options go after the command, and `bulkhead --version` prints the release. Every command takes these:",
    universal.join("\n"),
    "Several commands take these:",
    shared.join("\n"),
    ...sections.flat(),
  ];
}

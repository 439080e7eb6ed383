// Holds the manual, the man page and the completion to the program.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { it } from "node:test";
import { program } from "../interop/support/host.mjs";
import { explore } from "./commands.mjs";
import { referencePages } from "./reference.mjs";
import { captures, checkout } from "./support.mjs";

/** @param {string} path From the top of the checkout. */
const read = (path) => readFileSync(join(checkout, path), "utf8");

const docs = readdirSync(join(checkout, "docs"), { recursive: true }).map((name) => `docs/${name}`);
const pages = ["README.md", "CONTRIBUTING.md", ...docs.filter((path) => path.endsWith(".md"))];
const commands = explore();

/** @param {string} name */
const named = (name) => commands.find((each) => each.name === name);

/** @param {import("./commands.mjs").Command} command */
const flagsOf = ({ options }) => options.flatMap(({ flags }) => flags);

/** @param {string} text */
const flagsIn = (text) => captures(text, /(?<![\w-])(--[a-z][\w-]*)/g);

/**
 * @param {string[]} written
 * @param {string[]} actual
 * @param {string} what
 */
const assertSame = (written, actual, what) => assert.deepEqual({ [what]: [...written].sort() }, { [what]: [...actual].sort() });

it("the reference is what the program says", () => {
  for (const [path, text] of Object.entries(referencePages())) assert.ok(read(path) === text, `${path} is stale: run ./dev docs`);
});

it("every example has a command and flags that exist", () => {
  let checked = 0;
  for (const page of pages) {
    const text = read(page);
    const examples = [...captures(text, /```(?:sh|console)\n([^]*?)```/g).flatMap((block) => block.split("\n")), ...captures(text, /`(bulkhead [^`]+)`/g)];
    for (const example of examples) {
      const line = example.replace(/'[^']*'/g, "").match(/(?:^|[ (])(?:bulkhead|\.\/dev run) +([a-z].*?)(?: -- | [|#>]|$)/)?.[1];
      if (!line) continue;
      const [first, second] = line.split(/\s+/);
      const isGroup = named(first)?.runs === false && second;
      const command = named(`${first} ${second}`) ?? (isGroup ? undefined : named(first));
      assert.ok(command, `${page}: no such command: ${example}`);
      for (const flag of flagsIn(line)) assert.ok(flagsOf(command).includes(flag), `${page}: no ${flag}: ${example}`);
      checked++;
    }
  }
  assert.notEqual(checked, 0);
});

it("every link leads somewhere", () => {
  const withoutExamples = (page) => read(page).replace(/```[^]*?```/g, "");
  const anchorsOf = (page) => captures(withoutExamples(page), /^#+ (.*)/gm).map((heading) => heading.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));
  const links = pages.flatMap((page) => captures(withoutExamples(page), /\]\((?!https?:)([^)\s]+)\)/g).map((link) => ({ page, link })));
  assert.notEqual(links.length, 0);
  const dead = links.filter(({ page, link }) => {
    const [file, anchor] = link.split("#");
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(checkout, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  assert.deepEqual(dead, []);
});

it("the man page has every command, and only flags that exist", () => {
  const page = read("packaging/bulkhead.1.in").replaceAll("\\-", "-");
  assertSame(captures(page.match(/^\.SH COMMANDS\n([^]*?)^\.SH/m)[1], /^\.TP\n\.B (.*)/gm), named("").subcommands, "commands");
  for (const flag of flagsIn(page)) assert.ok(commands.flatMap(flagsOf).includes(flag), `no ${flag}`);
});

it("bash completes what the program takes", () => {
  const script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _bulkhead "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"';
  const offers = (typed, word = "") => {
    const words = [join(checkout, "packaging/completion.bash"), program, ...captures(typed, /(\S+)/g), word];
    return captures(execFileSync("bash", ["--norc", "-c", script, ...words], { env: { PATH: process.env.PATH }, encoding: "utf8" }), /(\S+)/g);
  };
  const choicesOf = (name, label) =>
    named(name).options.find(({ usage }) => usage.startsWith(label)).meaning.replace(/.*: | \(default\)/g, "").split(/, | or /);

  for (const command of commands) {
    assertSame(offers(command.name, "--"), flagsOf(command).filter((flag) => flag.startsWith("--")), `flags of "${command.name}"`);
    if (command.subcommands.length > 0) assertSame(offers(command.name), command.subcommands, `subcommands of "${command.name}"`);
  }
  assertSame(offers("client-config"), choicesOf("client-config", "NAME"), "clients");
  assertSame(offers("serve --profile"), choicesOf("serve", "--profile"), "--profile");
  assertSame(offers("mcp transition --state"), choicesOf("mcp transition", "--state "), "--state");
  assertSame(offers("jobs output --raw", "--f"), ["--follow"], "after a flag with no value");

  const source = read("packaging/completion.bash");
  for (const flag of flagsIn(source)) assert.ok(commands.flatMap(flagsOf).includes(flag), `no ${flag}`);
  const completed = captures(source, /(?<=^ +'?|\| '?)([a-z][a-z0-9 -]*):[\d*]/gm);
  assert.notEqual(completed.length, 0);
  for (const name of completed) assert.ok(named(name), `no command "${name}"`);
});

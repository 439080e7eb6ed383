// The docs, the man page and the completion against the program, in both directions.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, it } from "node:test";
import { Desk } from "./support/desk.mjs";
import { program } from "./support/host.mjs";
import { captures, checkout, codeSpans, read, section, sectionsOf } from "./support/manual.mjs";

const pages = ["README.md", ...readdirSync(join(checkout, "docs")).filter((name) => name.endsWith(".md")).map((name) => `docs/${name}`)];

function assertSame(documented, actual, what) {
  const without = (some, others) => [...new Set(some)].filter((each) => !others.includes(each));
  const faults = [
    ...without(actual, documented).map((each) => `${each} is left out`),
    ...without(documented, actual).map((each) => `${each} does not exist`),
  ];
  assert.ok(faults.length === 0, `${what}: ${faults.join("; ")}`);
}

describe("the command line", () => {
  /** The help of a command and of all below it. A required flag ends in `*`. */
  function explore(words) {
    const help = execFileSync(program, [...words, "--help"], { encoding: "utf8" });
    const subcommands = captures(help.split(/^Subcommands:/im)[1] ?? "", /^ {2}(\S+)/gm);
    const flags = captures(help, /^ +(-\S.*?)(?: {2}|$)/gm).flatMap((line) =>
      captures(line.split(/Needs:|Excludes:/)[0], /(?<![\w-])(--?[a-z][\w-]*)/g).map((flag) => flag + (line.includes("REQUIRED") ? "*" : "")),
    );
    const runs = !/^Usage:.* SUBCOMMANDS?$/im.test(help);
    return [{ name: words.join(" "), help, subcommands, flags, runs }, ...subcommands.flatMap((each) => explore([...words, each]))];
  }

  const commands = explore([]);
  const named = (name) => commands.find((each) => each.name === name);
  const bare = (flag) => flag.replace("*", "");
  const flagsIn = (text) => captures(text, /(?<![\w-])(--[a-z][\w-]*|-[a-z]\b)/g);
  const everyFlag = commands.flatMap(({ flags }) => flags.map(bare));
  const universal = ["-h", "--help", "--config", "--state-dir"];
  const choicesOf = (name, label) =>
    named(name).help.match(new RegExp(`^ +${label} .*? {2,}(.*)`, "m"))[1].replace(/.*: | \(default\)/g, "").split(/, | or /);
  const clients = choicesOf("client-config", "name");
  const profiles = choicesOf("serve", "--profile");
  const states = choicesOf("mcp transition", "--state");
  const actors = named("serve").help.match(/with commas: (.*)/)[1].split(", ");

  /** Each line is a command's name and then all its flags, the optional ones in brackets. */
  function checkSynopsis(lines) {
    const nameOf = (line) => line.match(/^(?:[a-z][a-z0-9-]*(?: |$))+/)[0].trim();
    assertSame(lines.map(nameOf), commands.filter(({ runs }) => runs).map(({ name }) => name), "commands");
    for (const line of lines) {
      let required = line;
      while (/\[[^[\]]*\]/.test(required)) required = required.replace(/\[[^[\]]*\]/g, "");
      const flags = flagsIn(line).map((flag) => flag + (flagsIn(required).includes(flag) ? "*" : ""));
      assertSame([...flags, ...universal], named(nameOf(line)).flags, nameOf(line));
    }
    assertSame(lines.join("\n").match(/--state (\S+)/)[1].split("|"), states, "--state");
  }

  function checkMentions(text, expected) {
    const mentioned = flagsIn(text);
    assertSame(mentioned, [...mentioned.filter((flag) => everyFlag.includes(flag)), ...expected], "flags");
  }

  it("is as docs/cli.md says", () => {
    const page = read("docs/cli.md");
    checkSynopsis(captures(page.match(/```text\n([^]*?)```/)[1].replace(/\n +/g, " "), /^bulkhead ([a-z].*)/gm));
    checkMentions(page, ["--help", "--version", "--config", "--state-dir"]);
    assertSame(section("docs/cli.md", "client-config").rows("`NAME`").flatMap(([name]) => codeSpans(name)), clients, "clients");
    const [, , kinds] = section("docs/reliability.md", "rehearsing").rows("Option").find(([option]) => option.includes("--chaos-actors"));
    assertSame(codeSpans(kinds), actors, "--chaos-actors");
  });

  it("is as the man page says", () => {
    const page = read("packaging/bulkhead.1.in")
      .replace(/\\fI(\w+)/g, (_, operand) => operand.toUpperCase())
      .replace(/\\f[BP]/g, "")
      .replaceAll("\\-", "-");
    checkSynopsis(captures(page.match(/^\.SH COMMANDS\n([^]*?)^\.SH/m)[1], /^\.T[PQ]\n(.*)/gm));
    checkMentions(page, ["--help", "--version", "--config", "--state-dir"]);
    assertSame(page.match(/entry for the settings of (.*)\./)[1].split(/, | or /), clients, "clients");
    assertSame(page.match(/Only some of (.*), with commas/)[1].split(/, | and /), actors, "--chaos-actors");
  });

  it("takes the commands and flags of every example", () => {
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
        for (const flag of flagsIn(line)) assert.ok(command.flags.map(bare).includes(flag), `${page}: no ${flag}: ${example}`);
        checked++;
      }
    }
    assert.notEqual(checked, 0);
  });

  it("is what bash completes", (test) => {
    const { folder } = new Desk(test, "");
    const script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _bulkhead "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"';
    const offers = (typed, word = "") => {
      const words = [join(checkout, "packaging/completion.bash"), program, ...captures(typed, /(\S+)/g), word];
      const env = { PATH: process.env.PATH, HOME: folder };
      return captures(execFileSync("bash", ["-c", script, ...words], { env, encoding: "utf8" }), /(\S+)/g);
    };
    for (const { name, subcommands, flags } of commands) {
      assertSame(offers(name, "--"), flags.map(bare).filter((flag) => flag.startsWith("--")), `flags of "${name}"`);
      if (subcommands.length > 0) assertSame(offers(name), subcommands, `subcommands of "${name}"`);
    }
    assertSame(offers("client-config"), clients, "clients");
    assertSame(offers("serve --profile"), profiles, "--profile");
    assertSame(offers("mcp transition --state"), states, "--state");
    assertSame(offers("jobs output --raw", "--f"), ["--follow"], "after a flag with no value");

    const source = read("packaging/completion.bash");
    checkMentions(source.replace(/(?<![\w-])-[a-zA-Z]/g, ""), []);
    const completed = captures(source, /(?<=^ +'?|\| '?)([a-z][a-z0-9 -]*):[\d*]/gm);
    assert.notEqual(completed.length, 0);
    for (const name of completed) assert.ok(named(name), `no command "${name}"`);
  });
});

// A tool's arguments are the first column of its section's "Argument" tables, and its "Takes …" sentence.
// Its fields are likewise in "Field" tables and "Returns …". There a link stands for all that its section
// has of the same kind, `*` marks what is required, and names after "`a`:" are inside `a`.
describe("the tools", () => {
  const argumentsKind = { title: "Argument", opening: "Takes|Each takes" };
  const fieldsKind = { title: "Field", opening: "Returns" };

  /** @returns {{name: string, row: string[]}[]} */
  function namesIn(page, kind, text, row = []) {
    let prefix = "";
    return [...text.matchAll(/\[[^\]]*\]\(#([\w-]+)\)|`([\w.]+)`(\*?)(:?)/g)].flatMap(([, anchor, name, star, colon]) => {
      const found = anchor ? documented(page, kind, anchor) : [{ name: name + star, row }];
      const inside = found.map((each) => ({ ...each, name: prefix + each.name }));
      if (colon) prefix = `${name}.`;
      return inside;
    });
  }

  function documented(page, kind, anchor) {
    const part = section(page, anchor);
    return [
      ...part.rows(kind.title).flatMap((row) => namesIn(page, kind, row[0], row)),
      ...part.sentences(kind.opening).flatMap((text) => namesIn(page, kind, text)),
    ];
  }

  function propertiesOf({ properties = {}, required = [] }, prefix = "") {
    return Object.entries(properties).flatMap(([key, schema]) => [
      { name: prefix + key + (required.includes(key) ? "*" : ""), schema },
      ...propertiesOf(schema.items ?? schema, `${prefix}${key}.`),
    ]);
  }

  function listed(test, settings, ...words) {
    const desk = new Desk(test, settings);
    const input = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n';
    return JSON.parse(execFileSync(program, [...words, ...desk.flags], { cwd: desk.root, input, stdio: "pipe" })).result.tools;
  }

  const outputSchemaOf = (tool) => tool.outputSchema ?? tool._meta["bulkhead/outputSchema"];
  const names = (items) => items.map(({ name }) => name);

  function checkTool(tool, page, takes, returns) {
    const actual = propertiesOf(tool.inputSchema);
    assertSame(names(takes), names(actual), `arguments of ${tool.name}`);
    const failure = documented("docs/tools.md", fieldsKind, "errors");
    assertSame(names([...returns, ...failure, { name: "notes" }]), names(propertiesOf(outputSchemaOf(tool))), `fields of ${tool.name}`);

    for (const { name, schema } of actual) {
      const [, fallback = "", meaning = ""] = takes.find((each) => each.name === name).row;
      const [, oneOf = ""] = meaning.match(/^One of (.*?)(?:\. |$)/) ?? [];
      const linked = captures(oneOf, /\(#([\w-]+)\)/g).flatMap((anchor) => section(page, anchor).rows("State"));
      // The choices of `runner` are whatever the settings name.
      if (name !== "runner") assertSame(codeSpans(oneOf + linked.map(([state]) => state)), schema.enum ?? [], `choices of ${tool.name}'s ${name}`);
      const [, stated] = schema.description?.match(/default (\d+)/i) ?? [];
      if (stated && /^\d+$/.test(fallback)) assert.equal(fallback, stated, `default of ${tool.name}'s ${name}`);
    }
  }

  it("are as docs/tools.md and docs/files.md say", (test) => {
    const tools = listed(test, 'runners.hpc.kind = "slurm"', "serve");
    const rows = new Map(section("docs/tools.md", "tools").rows("Tool").map((row) => [codeSpans(row[0])[0], row]));
    assertSame([...rows.keys()], names(tools), "tools");
    const headings = ["docs/tools.md", "docs/files.md"].flatMap(sectionsOf).map(({ heading }) => heading);
    assertSame(headings.filter((heading) => /^[a-z]+_\w+$/.test(heading)), names(tools), "headings");

    const hints = { readOnlyHint: "read-only", destructiveHint: "destructive", idempotentHint: "idempotent", openWorldHint: "open world" };
    for (const tool of tools) {
      const [link, , , annotations] = rows.get(tool.name);
      const page = `docs/${link.match(/\((.*)#/)[1] || "tools.md"}`;
      checkTool(tool, page, documented(page, argumentsKind, tool.name), documented(page, fieldsKind, tool.name));
      assertSame(annotations.split(", "), Object.keys(hints).filter((hint) => tool.annotations[hint]).map((hint) => hints[hint]), `annotations of ${tool.name}`);
    }
  });

  it("of each profile are as docs/settings.md says", (test) => {
    const rows = section("docs/settings.md", "profiles").rows("Profile");
    const help = execFileSync(program, ["serve", "--help"], { encoding: "utf8" });
    assertSame(rows.flatMap(([name]) => codeSpans(name)), help.match(/--profile NAME +(.*)/)[1].replace(" (default)", "").split(/, | or /), "profiles");
    const all = listed(test, "", "serve");
    const shape = (tool) => names([...propertiesOf(tool.inputSchema), ...propertiesOf(outputSchemaOf(tool))]);
    for (const [name, offered] of rows) {
      const tools = listed(test, "", "serve", "--profile", ...codeSpans(name));
      assertSame(offered === "all" ? names(all) : codeSpans(offered), names(tools), name);
      for (const tool of tools) assert.deepEqual(shape(tool), shape(all.find((each) => each.name === tool.name)));
    }
  });

  it("of the hub are as docs/hub.md says", (test) => {
    const page = "docs/hub.md";
    const tools = listed(test, "", "tool", "serve-mcp");
    const takes = new Map(section(page, "tools").rows("Tool").map(([name, given]) => [codeSpans(name)[0], given]));
    assertSame([...takes.keys()], names(tools), "tools");
    for (const tool of tools) {
      const given = [...documented(page, argumentsKind, "tools"), ...namesIn(page, argumentsKind, takes.get(tool.name))];
      checkTool(tool, page, given, documented(page, fieldsKind, "results"));
    }
  });
});

it("the settings are the keys of docs/settings.md", (test) => {
  const desk = new Desk(test, "");
  /** Documented keys by the table that they are in. */
  const tables = new Map();
  for (const part of sectionsOf("docs/settings.md")) {
    const table = part.heading.match(/^`\[(.*)\]`$/)?.[1].split(".") ?? [];
    for (const key of part.rows("Key").flatMap(([cell]) => codeSpans(cell))) {
      [...table, ...key.split(".")].forEach((name, depth, path) => {
        const parent = path.slice(0, depth).join(".");
        if (name !== "NAME") tables.set(parent, [...(tables.get(parent) ?? []), name]);
      });
    }
  }
  // The refusal of an unknown key lists the known ones. These tables want another key before they get that far.
  const prerequisites = { "runners.NAME": 'kind = "slurm"', front: 'hosts.a = "127.0.0.1:1"' };
  for (const [table, keys] of tables) {
    writeFileSync(desk.flags[1], `${table && `[${table}]`}\n${prerequisites[table] ?? ""}\nno_such_key = 1`);
    const { stderr } = spawnSync(program, ["jobs", "list", ...desk.flags], { encoding: "utf8" });
    const [, known] = stderr.match(/no_such_key .*The keys here are: (.*)/) ?? assert.fail(`[${table}]: ${stderr}`);
    assertSame(keys, known.split(", "), `[${table}]`);
  }
  assert.ok(tables.has(""));
});

it("every link between the pages leads somewhere", () => {
  const links = pages.flatMap((page) => captures(read(page).replace(/```[^]*?```/g, ""), /\]\((?!https?:)([^)\s]+)\)/g).map((link) => [page, link]));
  assert.notEqual(links.length, 0);
  for (const [page, link] of links) {
    const [file, anchor] = link.split("#");
    const target = file ? join(dirname(page), file) : page;
    assert.ok(existsSync(join(checkout, target)), `${page}: ${link}`);
    if (anchor) assert.ok(sectionsOf(target).some((each) => each.anchor === anchor), `${page}: ${link}`);
  }
});

// The reference for settings, from what the program asks of a settings file.
import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { program } from "../interop/support/host.mjs";
import { code, inEmptyHome } from "./support.mjs";

/**
 * @typedef {object} Key
 * @property {string} name With its tables, as in `limits.mailbox`.
 * @property {string} meaning
 * @property {string} type
 * @property {unknown} fallback
 * @property {[number, number] | null} range
 */

/** The keys of an optional table are asked for only if it is there. Some tables exclude each other. */
const samples = [
  `shell.secret_env.NAME = "env:NAME"
   sandbox.credentials.NAME = { secret = "env:NAME", hosts = ["example.org"] }
   runners.NAME.kind = "slurm"
   tunnel = { tunnel_id = "tunnel_${"0".repeat(32)}", api_key = "credential:key" }
   host.oauth = { issuer = "https://example.com", jwks = "keys" }
   tenants.NAME.roots = ["root"]`,
  `host = { behind_proxy = true, public_url = "https://example.com", nginx = { certificate = "a", certificate_key = "b" } }`,
  `front = { public_url = "https://example.com", certificate = "a", certificate_key = "b", hosts.NAME = "127.0.0.1:1", tenants.NAME = "NAME" }`,
];

/** @returns {Key[]} */
function describeKeys() {
  const describer = join(dirname(program), "../tests/tools/describe_settings");
  // The disk guard's default follows the size of the state folder's disk, and a build's is ample.
  const stateDir = `state_dir = ${JSON.stringify(dirname(program))}\n`;
  const keys = samples.flatMap((sample) => JSON.parse(inEmptyHome(stateDir + sample, (options) => execFileSync(describer, ["config.toml"], options))));
  return keys.filter((key, index) => keys.findIndex(({ name }) => name === key.name) === index);
}

/** @param {Key} key */
function row({ name, meaning, type, fallback, range }) {
  if (!meaning) throw new Error(`${name} needs a sentence beside it in the code`);
  /** @param {number} count */
  const amount = (count) => {
    const power = name.endsWith("_bytes") && count > 0 ? [5, 3, 2, 1].find((each) => count % 1024 ** each === 0) : undefined;
    return power ? `${count / 1024 ** power} ${" KMGTP"[power]}iB` : `${count}`;
  };
  const shown = (value) => (typeof value === "number" ? amount(value) : code(value));
  if (name === "tenants.NAME.profile") fallback = null; // It is inherited.
  if (name === "runners.NAME.kind") type = code("slurm");
  const takes = range ? range.map(amount).join(" to ") : type;
  return `| ${code(name.slice(tableOf(name).length).replace(/^\./, ""))} | ${takes} | ${[fallback ?? []].flat().map(shown).join(", ")} | ${meaning} |`;
}

/**
 * As in `limits` or `tenants.NAME`, and empty for the top level.
 * @param {string} name
 */
const tableOf = (name) => name.match(/^\w+(\.NAME)?(?=\.)/)?.[0] ?? "";

export function settingsPage() {
  const keys = describeKeys();
  const repeatsTopLevel = ({ name }) => name.startsWith("tenants.NAME.") && tableOf(name.slice("tenants.NAME.".length)) !== "";
  const values = keys.filter((key) => key.type !== "table" && !repeatsTopLevel(key));
  const sections = [...new Set(values.map(({ name }) => tableOf(name)))].map((table) => [
    table ? `## ${code(`[${table}]`)}` : "## Top level",
    keys.find(({ name }) => name === table.split(".")[0])?.meaning,
    ["| Key | Takes | Default | Meaning |", "|---|---|---|---|", ...values.filter(({ name }) => tableOf(name) === table).map(row)].join("\n"),
  ]);
  return [
    "Settings are one optional TOML file, `~/.config/bulkhead/config.toml`, unless `--config` or `$XDG_CONFIG_HOME` says otherwise. Options on the command line override it.",
    "Write a size as a number of bytes. A relative path starts at the file's own folder, and `~/` is the home folder. An unknown key or a bad value stops the program with a message that names its line.",
    ...sections.flat(),
  ];
}

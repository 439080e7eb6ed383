// The reference for tools, from `tools/list`.
import { execFileSync } from "node:child_process";
import { program } from "../interop/support/host.mjs";
import { code, inEmptyHome, prose, sharedLines } from "./support.mjs";

/**
 * @typedef {object} Schema
 * @property {string} type
 * @property {string} [description]
 * @property {string[]} [enum]
 * @property {Schema} [items]
 * @property {Record<string, Schema>} [properties]
 * @property {string[]} [required]
 *
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} description
 * @property {Schema} inputSchema
 * @property {Schema} [outputSchema]
 * @property {Record<string, Schema>} [_meta]
 */

/**
 * @param {string[]} words The command that serves them.
 * @returns {Tool[]}
 */
function listTools(...words) {
  const input = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n';
  // Without a runner, job_start leaves out the arguments that choose one.
  const reply = inEmptyHome('runners.hpc.kind = "slurm"', (options) => execFileSync(program, [...words, "--config", "config.toml"], { ...options, input }));
  return JSON.parse(reply).result.tools;
}

/**
 * A line for each argument, the required ones first.
 * @param {Schema} schema
 * @returns {string[]}
 */
function describeArguments({ properties = {}, required = [] }, prefix = "") {
  return [...new Set([...required, ...Object.keys(properties)])].flatMap((name) => {
    const { type, description, enum: choices, items } = properties[name];
    const kind = (choices?.map(code).join(", ") ?? (items ? `list of ${items.type}s` : type)) + (required.includes(name) ? ", required" : "");
    const line = `- ${code(prefix + name)} (${kind})${description ? `: ${prose(description)}` : ""}`;
    return [line, ...(items ? describeArguments(items, `${name}[].`) : [])];
  });
}

/**
 * @param {Schema} schema
 * @returns {string[]}
 */
function nameFields({ properties = {} }) {
  return Object.entries(properties).map(([name, field]) => {
    const inside = nameFields(field.items ?? field);
    return code(name) + (inside.length > 0 ? ` (${inside.join(", ")})` : "");
  });
}

export function toolsPage() {
  const tools = [...listTools("serve"), ...listTools("tool", "serve-mcp")];
  const takes = tools.map(({ inputSchema }) => describeArguments(inputSchema));
  const shared = sharedLines(takes, 3).filter((line) => line.includes("): ") && !line.includes("required)"));
  const gives = tools.map((tool) => nameFields(tool.outputSchema ?? tool._meta["bulkhead/outputSchema"]));
  const universal = sharedLines(gives, tools.length);
  const results = gives.map((fields) => fields.filter((field) => !universal.includes(field)).join(", "));

  const sections = tools.map(({ name, description }, index) => {
    const borrowed = takes[index].filter((line) => shared.includes(line)).map((line) => line.split(" ")[1]);
    const first = results.indexOf(results[index]);
    return [
      `## ${name}`,
      prose(description),
      takes[index].filter((line) => !shared.includes(line)).join("\n"),
      borrowed.length > 0 ? `It also takes the [shared](#shared-arguments) ${borrowed.join(", ")}.` : "",
      first < index ? `It returns the same fields as ${code(tools[first].name)}.` : `It returns ${results[index]}.`,
    ];
  });
  const readers = listTools("serve", "--profile", "knowledge").map(({ name }) => code(name));
  return [
    "These are the descriptions that a model reads, with the default settings and a runner named `hpc`. The `video_` tools belong to the [Tool Hub](../hub.md).",
    `The \`knowledge\` profile offers only ${readers.join(", ")}.`,
    `A reply leaves out the fields that do not apply, and any reply may have ${universal.join(" and ")}.`,
    ...sections.flat(),
    "## Shared arguments",
    [...shared].sort().join("\n"),
  ];
}

// Codex, on OpenAI's Responses API.
const namespace = "mcp__bulkhead";
const approval = 'default_tools_approval_mode = "approve"';

const responseOf = (item) => [
  { type: "response.created", response: { id: "response" } },
  { type: "response.output_item.done", item },
  { type: "response.completed", response: { id: "response" } },
];

/** @type {import("./agents.mjs").Agent} */
export const codex = {
  name: "codex",
  command: ["@openai/codex/bin/codex.js", "exec", "--skip-git-repo-check", "-m", "scripted", "go"],
  headless: [approval],

  setUp: (entry, modelUrl) => ({
    files: {
      ".codex/config.toml": [
        'model_provider = "scripted"',
        `model_providers.scripted = { name = "scripted", base_url = "${modelUrl}/v1", wire_api = "responses" }`,
        entry,
        approval,
      ].join("\n"),
    },
    env: {},
  }),

  toolsIn: ({ tools = [] }) => tools.find(({ name }) => name === namespace)?.tools.map(({ name }) => name) ?? [],
  calling: ({ tool, args }, id) => responseOf({ type: "function_call", call_id: id, namespace, name: tool, arguments: JSON.stringify(args) }),
  saying: (text) => responseOf({ type: "message", role: "assistant", content: [{ type: "output_text", text }] }),

  lastResultIn({ input }) {
    const { output } = input.findLast(({ type }) => type === "function_call_output");
    const parts = Array.isArray(output) ? output : [{ text: output }];
    return { text: parts.flatMap(({ text }) => text ?? []).join("\n"), images: parts.flatMap(({ image_url }) => image_url ?? []) };
  },
};

// opencode, on OpenAI's Chat Completions API.
const prefix = "bulkhead_";

// The package opencode-ai would only copy one of these into place, by an install script.
const build = process.arch === "x64" ? "x64-baseline" : process.arch;

const responseOf = (delta, finish_reason) => [{ choices: [{ index: 0, delta: { role: "assistant", ...delta }, finish_reason }] }];

/** @type {import("./agents.mjs").Agent} */
export const opencode = {
  name: "opencode",
  command: [`opencode-linux-${build}/bin/opencode`, "run", "go"],
  headless: ["needs nothing"],

  setUp(entry, modelUrl) {
    const model = { tool_call: true, attachment: true, modalities: { input: ["text", "image"], output: ["text"] } };
    const scripted = { npm: "@ai-sdk/openai-compatible", options: { baseURL: `${modelUrl}/v1` }, models: { model } };
    return {
      files: { ".config/opencode/opencode.json": JSON.stringify({ ...JSON.parse(entry), provider: { scripted }, model: "scripted/model" }) },
      env: { OPENCODE_DISABLE_MODELS_FETCH: "1" },
    };
  },

  toolsIn: ({ tools = [] }) =>
    tools
      .map((tool) => tool.function.name)
      .filter((name) => name.startsWith(prefix))
      .map((name) => name.slice(prefix.length)),
  calling: ({ tool, args }, id) =>
    responseOf({ tool_calls: [{ index: 0, id, type: "function", function: { name: prefix + tool, arguments: JSON.stringify(args) } }] }, "tool_calls"),
  saying: (content) => responseOf({ content }, "stop"),

  lastResultIn({ messages }) {
    // A tool's message can hold no image in this API, so they follow in a user's.
    const [{ content }, ...later] = messages.slice(messages.findLastIndex(({ role }) => role === "tool"));
    return { text: content, images: later.flatMap((message) => message.content).flatMap(({ image_url }) => image_url?.url ?? []) };
  },
};

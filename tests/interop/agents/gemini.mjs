// Gemini CLI, on the Gemini API.
const prefix = "mcp_bulkhead_";

const responseOf = (part) => [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];

/** @type {import("./agents.mjs").Agent} */
export const gemini = {
  name: "gemini",
  command: ["@google/gemini-cli/bundle/gemini.js", "-m", "gemini-2.5-pro", "-p", "go"],
  headless: ['"trust": true', "GEMINI_CLI_TRUST_WORKSPACE=true"],

  setUp(entry, modelUrl) {
    const settings = { ...JSON.parse(entry), security: { auth: { selectedType: "gemini-api-key" } } };
    settings.mcpServers.bulkhead.trust = true;
    return {
      files: { ".gemini/settings.json": JSON.stringify(settings) },
      env: { GEMINI_API_KEY: "none", GOOGLE_GEMINI_BASE_URL: modelUrl, GEMINI_CLI_TRUST_WORKSPACE: "true" },
    };
  },

  toolsIn: ({ tools = [] }) =>
    tools
      .flatMap(({ functionDeclarations = [] }) => functionDeclarations)
      .filter(({ name }) => name.startsWith(prefix))
      .map(({ name }) => name.slice(prefix.length)),
  calling: ({ tool, args }, id) => responseOf({ functionCall: { id, name: prefix + tool, args } }),
  saying: (text) => responseOf({ text }),

  lastResultIn({ contents }) {
    const { parts } = contents.at(-1);
    const { response } = parts.find((part) => part.functionResponse).functionResponse;
    return {
      text: response.output ?? response.error,
      images: parts.filter((part) => part.inlineData).map(({ inlineData }) => `data:${inlineData.mimeType};base64,${inlineData.data}`),
    };
  },
};

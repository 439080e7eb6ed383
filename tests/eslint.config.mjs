import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.nodeBuiltin },
    rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" },
  },
  { files: ["**/console/**"], languageOptions: { globals: { ...globals.browser, axe: "readonly", Chart: "readonly", React: "readonly", ReactDOM: "readonly" } } },
];

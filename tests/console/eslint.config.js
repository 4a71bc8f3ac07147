// Paths are relative to the repository root, where `make lint` runs ESLint.
import js from "@eslint/js";
import globals from "globals";

const restrictedProperties = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Data must never be parsed as HTML: create elements with dom.js.",
}));

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      "no-restricted-properties": ["error", ...restrictedProperties],
    },
  },
  { files: ["src/console/page/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["tests/console/*.js"], languageOptions: { globals: globals.node } },
];

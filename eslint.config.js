import js from "@eslint/js";
import globals from "globals";

const message = "Text must stay text: build elements with dom.js.";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-console": "error",
      "no-eval": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message })),
      ],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];

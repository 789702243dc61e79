// make lint copies this file to where the packages that it imports are installed.
import js from "@eslint/js";
import style from "@stylistic/eslint-plugin";
import globals from "globals";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
	js.configs.recommended,
	{
		plugins: { style },
		rules: {
			"eqeqeq": "error",
			"max-lines": ["error", 600],
			"no-nested-ternary": "error",
			"no-var": "error",
			"prefer-const": "error",
			"style/max-len": ["error", { code: 100, tabWidth: 4 }],
			"style/no-mixed-spaces-and-tabs": ["error", "smart-tabs"],
			"style/no-trailing-spaces": "error",
			"style/quotes": ["error", "double", { allowTemplateLiterals: "always" }],
			"style/semi": "error",
		},
	},
	{
		files: ["script/**"],
		languageOptions: { globals: globals.browser },
		rules: {
			"no-eval": "error",
			"no-restricted-properties": ["error", ...MARKUP.map((property) =>
				({ property, message: "Traced text must stay text." }))],
		},
	},
	{
		files: ["tests/**"],
		languageOptions: { globals: { ...globals.node, ...globals.browser } },
		rules: { "style/max-len": ["error", { code: 110, tabWidth: 4 }] },
	},
];

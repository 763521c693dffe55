// The page's scripts are joined into one, so each names what it shares in /* global */ and /* exported */.
const browser = [
  "addEventListener", "devicePixelRatio", "document", "DOMParser", "fetch", "getComputedStyle", "getSelection",
  "innerWidth", "location", "matchMedia", "queueMicrotask", "scrollTo", "scrollX", "scrollY", "setTimeout",
];

const errors = [
  "array-callback-return", "consistent-return", "no-cond-assign", "no-const-assign", "no-dupe-keys", "no-duplicate-case",
  "no-eval", "no-fallthrough", "no-implied-eval", "no-redeclare", "no-return-assign", "no-self-assign", "no-sequences",
  "no-undef", "no-unreachable", "no-unsafe-optional-chaining", "no-unused-expressions", "no-var", "prefer-const",
  "use-isnan", "valid-typeof",
];

export default [{
  files: ["internal/render/page/assets/*.js"],
  languageOptions: {
    sourceType: "script",
    globals: Object.fromEntries(browser.map(name => [name, "readonly"])),
  },
  rules: {
    ...Object.fromEntries(errors.map(rule => [rule, "error"])),
    "eqeqeq": ["error", "always", { null: "ignore" }],
    "no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
    "one-var": ["error", "never"],
    // Users' text must reach the page as text.
    "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map(property => ({ property }))],
  },
}];

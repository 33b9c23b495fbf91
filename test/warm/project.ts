import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const INSTALLED = join(import.meta.dirname, "../programs/node_modules");

export const TSCONFIG = {
  compilerOptions: {
    strict: true,
    noEmit: true,
    target: "es2022",
    module: "preserve",
    lib: ["es2022", "dom"],
    types: [],
  },
  include: ["src/**/*.ts"],
};

/** Makes a directory a real project: rxjs's sources in `src`, its JavaScript in `lib`, and the three tools. */
export function layOutRxjs(dir, typescript = "typescript") {
  const without = (pattern) => ({ recursive: true, filter: (path) => !pattern.test(path) });
  cpSync(join(INSTALLED, "rxjs/src"), join(dir, "src"), without(/\.json$|\.js$|umd\.ts$/));
  cpSync(join(INSTALLED, "rxjs/dist/esm"), join(dir, "lib"), without(/\.map$/));
  mkdirSync(join(dir, "node_modules/.bin"), { recursive: true });
  const tools = [
    ["prettier", "prettier", "prettier", "bin/prettier.cjs"],
    ["eslint", "eslint", "eslint", "bin/eslint.js"],
    ["tsc", "typescript", typescript, "bin/tsc"],
  ];
  for (const [command, name, installed, bin] of tools) {
    symlinkSync(join(INSTALLED, installed), join(dir, "node_modules", name));
    symlinkSync(`../${name}/${bin}`, join(dir, "node_modules/.bin", command));
  }
  symlinkSync(join(INSTALLED, "@eslint"), join(dir, "node_modules/@eslint"));
  const files = {
    "package.json": '{ "type": "module", "scripts": { "lint": "eslint lib" } }',
    ".prettierrc": '{ "singleQuote": true, "printWidth": 140, "trailingComma": "es5" }',
    "eslint.config.js": 'import js from "@eslint/js";\nexport default [js.configs.recommended];\n',
    "tsconfig.json": JSON.stringify(TSCONFIG),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
}

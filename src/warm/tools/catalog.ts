import type { Environment } from "../../process/backend.js";

export type ToolName = "prettier" | "eslint" | "tsc";

/** How a tool finds the code that a project adds to it. */
export interface ConfigurationRules {
  /** The names that it looks for, from a file's directory upward. */
  files: string[];
  /** The usual flags that a file to check can follow. After any other, a word is taken to be that flag's value. */
  beforeFiles: RegExp;
}

interface Tool {
  package: string;
  /** The package's program. */
  bin: string;
  /** The versions that the handler knows from the inside. */
  majors: number[];
  /** The flag or variable, if there is one, with which the handler would not give exactly what the program does. */
  unserved(args: readonly string[], env: Environment): string | undefined;
  configuration?: ConfigurationRules;
}

const flagIn = (args: readonly string[], flags: RegExp): string | undefined => args.find((arg) => flags.test(arg));
const variableIn = (env: Environment, ...names: string[]): string | undefined => names.find((name) => env[name]);
const asCode = (stem: string): string[] => ["js", "mjs", "cjs", "ts", "mts", "cts"].map((end) => `${stem}.${end}`);

/** Such a formatter is written for one report, and may keep its totals in the module. */
function customFormat(args: readonly string[]): string | undefined {
  const formats = args.map((arg, at) =>
    /^(-f|--format)$/.test(arg) ? args[at + 1] : /^(?:-f|--format)=(.*)/.exec(arg)?.[1],
  );
  const custom = formats.find(
    (format) => format && !["stylish", "json", "json-with-metadata", "html"].includes(format),
  );
  return custom && `--format ${custom}`;
}

export const TOOLS: Record<ToolName, Tool> = {
  prettier: {
    package: "prettier",
    bin: "bin/prettier.cjs",
    majors: [3],
    unserved: (args, env) =>
      variableIn(env, "PRETTIER_EXPERIMENTAL_CLI") ?? flagIn(args, /^--(experimental-cli|debug-)/),
    configuration: {
      files: [
        ...["", ".json", ".json5", ".yaml", ".yml", ".toml"].map((end) => `.prettierrc${end}`),
        ...[".prettierrc", "prettier.config"].flatMap(asCode),
        "package.json",
        "package.yaml",
      ],
      beforeFiles: /^(-[clwu]|--(check|write|list-different|ignore-unknown|cache|stdin-filepath|no-.*|))$/,
    },
  },
  eslint: {
    package: "eslint",
    bin: "bin/eslint.js",
    majors: [9, 10],
    unserved: (args, env) =>
      (env.ESLINT_USE_FLAT_CONFIG === "false" ? "ESLINT_USE_FLAT_CONFIG" : variableIn(env, "TIMING", "DEBUG")) ??
      flagIn(args, /^--(debug|init|mcp|inspect-config|env-info|stats|concurrency)(=|$)/) ??
      customFormat(args),
    configuration: {
      files: asCode("eslint.config"),
      beforeFiles: /^--(fix|fix-dry-run|quiet|cache|color|stdin-filename|no-.*|)$/,
    },
  },
  tsc: {
    package: "typescript",
    bin: "bin/tsc",
    majors: [5, 6],
    // An argument that starts with @ names a file of further arguments.
    unserved: (args) => flagIn(args, /^@|^--?(b|build|w|watch|locale|generateCpuProfile|generateTrace)$/i),
  },
};

export function isTool(name: string): name is ToolName {
  return Object.hasOwn(TOOLS, name);
}

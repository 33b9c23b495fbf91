import type { Environment } from "../../process/backend.js";

export type ToolName = "prettier" | "eslint" | "tsc";

interface Tool {
  package: string;
  /** The package's program. */
  bin: string;
  /** The versions that the handler knows from the inside. */
  majors: number[];
  /** Whether the handler gives exactly what the program would. */
  serves(args: readonly string[], env: Environment): boolean;
}

const hasFlag = (args: readonly string[], flags: RegExp): boolean => args.some((arg) => flags.test(arg));

export const TOOLS: Record<ToolName, Tool> = {
  prettier: {
    package: "prettier",
    bin: "bin/prettier.cjs",
    majors: [3],
    serves: (args, env) => !env.PRETTIER_EXPERIMENTAL_CLI && !hasFlag(args, /^--(experimental-cli|debug-)/),
  },
  eslint: {
    package: "eslint",
    bin: "bin/eslint.js",
    majors: [9, 10],
    serves: (args, env) =>
      env.ESLINT_USE_FLAT_CONFIG !== "false" &&
      !env.TIMING &&
      !env.DEBUG &&
      !hasFlag(args, /^--(debug|init|mcp|inspect-config|env-info|stats|concurrency)(=|$)/),
  },
  tsc: {
    package: "typescript",
    bin: "bin/tsc",
    majors: [5, 6],
    // An argument that starts with @ names a file of further arguments.
    serves: (args) => !hasFlag(args, /^@|^--?(b|build|w|watch|locale|generateCpuProfile)$/i),
  },
};

export function isTool(name: string): name is ToolName {
  return Object.hasOwn(TOOLS, name);
}

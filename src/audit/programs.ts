import { splitCommands } from "./shell-words.js";

export const DEFAULT_WATCH: readonly string[] = ["node", "nodejs", "npm", "npx", "pnpm", "pnpx", "yarn", "corepack"];

/** Stands as the program in the trace of Bun's shell, which runs inside the calling process. */
export const BUN_SHELL = "Bun.$";

const SHELLS = new Set(["sh", "ash", "bash", "dash", "ksh", "mksh", "zsh", "fish"]);

/** A word of a script that is a watched program. */
export interface Mention {
  /** As it is written, with or without a directory. */
  program: string;
  /** The words that follow it in its command. */
  args(): string[];
}

export function lastName(program: string): string {
  return program.slice(program.lastIndexOf("/") + 1);
}

/** The script of a command such as `bash -lc SCRIPT`. */
export function scriptOf([program = "", ...args]: readonly string[]): string | undefined {
  if (program === BUN_SHELL) return args[0];
  if (!SHELLS.has(lastName(program))) return undefined;
  const flag = args.findIndex((arg) => /^-[a-zA-Z]+$/.test(arg) && arg.includes("c"));
  return flag < 0 ? undefined : args.slice(flag + 1).find((arg) => !arg.startsWith("-"));
}

/** Looks inside quoted words too: they may hold `$(…)`, or a script for another shell. */
export function mentionsIn(script: string, watched: ReadonlySet<string>): Mention[] {
  return splitCommands(script).flatMap((words) =>
    words.flatMap((word, at) => {
      const program = word.replace(/^\w+=/, "");
      // A space alone may be part of a directory's name.
      const isScript = /[\n;&|()`]|\s\.{0,2}\//.test(program);
      if (!isScript && watched.has(lastName(program))) return [{ program, args: () => words.slice(at + 1) }];
      return isScript || /[ \t]/.test(program) ? mentionsIn(program, watched) : [];
    }),
  );
}

/** Whether a command runs a watched program, or is a shell whose script names one. */
export function involves(cmd: readonly string[], watched: ReadonlySet<string>): boolean {
  return watched.has(lastName(cmd[0] ?? "")) || mentionsIn(scriptOf(cmd) ?? "", watched).length > 0;
}

export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

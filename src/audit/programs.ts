import { shellQuote } from "../protocol/quote.js";
import { BUN_SHELL } from "./records.js";
import { splitCommands } from "./shell-words.js";

export const DEFAULT_WATCH: readonly string[] = ["node", "nodejs", "npm", "npx", "pnpm", "pnpx", "yarn", "corepack"];

export const BUN_NAMES: ReadonlySet<string> = new Set(["bun", "bun.exe", "bunx"]);
const SHELLS = new Set(["sh", "ash", "bash", "dash", "ksh", "mksh", "zsh", "fish"]);
/** Each runs the program that its arguments name. */
const LAUNCHERS = new Set([
  ...["env", "nice", "nohup", "timeout", "time", "xargs", "setsid", "stdbuf"],
  ...["ionice", "taskset", "chrt", "flock", "sudo", "doas"],
]);
/** A variable, an option, a number or a keyword, as may come before the program in a command. */
const PRECEDES_PROGRAM = /^(\w+=.*|-.*|[\d.]+[smhd]?|[!{]|exec|command|if|elif|then|else|while|until|do)$/s;
/** A launcher's option with its value, as in `timeout -s KILL`, `env -u CI` and `sudo -u me`. */
const OPTION_WITH_VALUE = /^-[ugCI] |^-s [A-Z]+\d?$/;
/** After `command`, it only asks where a program is. */
const LOOKS_UP = /^-p?[vV]$/;
const TAKES_VALUE = /^([-+][a-zA-Z]*[oO]c?|--rcfile|--init-file)$/;
/** Scripts within scripts. Each level reads its text again, so this keeps the time linear. */
const DEEPEST_SCRIPT = 16;

/** A word of a script that is a watched program. */
export interface Mention {
  /** As it is written, with or without a directory. */
  program: string;
  /** It stands where the program of a command does, and not among the arguments. */
  isCommand: boolean;
  /** The `PATH` that it is looked for on, given that of its script. */
  path(inherited: string | undefined): string | undefined;
  /** The words that follow it in its command. */
  args(): string[];
}

export function lastName(program: string): string {
  return program.slice(program.lastIndexOf("/") + 1);
}

/** The script of a command such as `bash -lc SCRIPT`, or what a launcher such as `timeout 5 git gc` is to run. */
export function scriptOf([program = "", ...args]: readonly string[]): string | undefined {
  if (program === BUN_SHELL) return args[0];
  if (LAUNCHERS.has(lastName(program))) return args.map(shellQuote).join(" ");
  if (!SHELLS.has(lastName(program))) return undefined;
  // `-o pipefail` and `--rcfile FILE` take a value, and the first word after the options is the script or its file.
  const operand = args.findIndex((arg, at) => !/^[-+]/.test(arg) && !TAKES_VALUE.test(args[at - 1] ?? ""));
  const isScript = args.slice(0, operand).some((arg) => /^-[a-zA-Z]+$/.test(arg) && arg.includes("c"));
  return isScript ? args[operand] : undefined;
}

/** Looks inside quoted words and here-documents too: they may hold a script for another shell. */
export function mentionsIn(script: string, watched: ReadonlySet<string>, depth = 0): Mention[] {
  return splitCommands(script).flatMap((words) => {
    const programAt = words.findIndex((word, at) => !precedesProgram(word, words[at - 1] ?? ""));
    return words.flatMap((word, at) => {
      // As in `NODE=/bin/node`, and in `${NODE:-/bin/node}`.
      const program = word.replace(/^\w+=/, "").replace(/^\$\{\w+:?[-=+](.*)\}$/, "$1");
      // A space alone may be part of a directory's name.
      const isScript = /[\n;&|()`]|[ \t]\.{0,2}\//.test(program);
      if (!isScript && watched.has(lastName(program)))
        return {
          program,
          isCommand: depth === 0 && at === programAt,
          path: (inherited: string | undefined) => pathAfter(words.slice(0, at), inherited),
          args: () => words.slice(at + 1),
        };
      const looksInside = depth < DEEPEST_SCRIPT && (isScript || /[ \t]/.test(program));
      return looksInside ? mentionsIn(program, watched, depth + 1) : [];
    });
  });
}

function precedesProgram(word: string, before: string): boolean {
  if (before === "command" && LOOKS_UP.test(word)) return false;
  return PRECEDES_PROGRAM.test(word) || LAUNCHERS.has(lastName(word)) || OPTION_WITH_VALUE.test(`${before} ${word}`);
}

/** What `PATH=…`, `env -i`, `env -u PATH` and `command -p` make of the search path. With none, the system's is used. */
function pathAfter(words: string[], inherited: string | undefined): string | undefined {
  return words.reduce((path, word, at) => {
    const pair = `${lastName(words[at - 1] ?? "")} ${word}`;
    if (/^(env (-i?|--ignore-environment|--unset=PATH)|-u PATH|command -p)$/.test(pair)) return undefined;
    if (!word.startsWith("PATH=")) return path;
    const value = word.slice("PATH=".length).replace(/\$PATH\b|\$\{PATH\}/g, () => inherited ?? "");
    return value.includes("$") ? inherited : value;
  }, inherited);
}

/** The watched programs in a command's script, if it has one. */
export function mentionsOf(cmd: readonly string[], watched: ReadonlySet<string>): Mention[] {
  return mentionsIn(scriptOf(cmd) ?? "", watched);
}

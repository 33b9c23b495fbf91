import { mayBe, type Word } from "./bash/words.js";
import { Miss } from "./miss.js";
import { readOptions } from "./options.js";
import { checkVariable } from "./variables.js";

/** These run text as commands, or change what a name means. Listing one would allow everything. */
const UNDECIDABLE = new Set(
  `eval source . trap alias hash enable shopt let fc bind complete compgen mapfile readarray getopts coproc history
  jobs`.split(/\s+/),
);

type Check = (args: Word[], text: string) => void;

/** For a builtin whose operands are variables, as `NAME` or `NAME=value`. */
function naming(known: string): Check {
  return (args, text) => {
    for (const { value, prefix, splits } of readOptions(args, known, text).operands) {
      if (splits || (value === undefined && !prefix.includes("="))) throw new Miss(text, "names a computed variable");
      checkVariable(prefix.replace(/=.*/s, ""));
    }
  };
}

const declare: Check = (args, text) => {
  // Assigned to an array, a value in parentheses is expanded a second time.
  if (args.some(({ value }) => value === undefined || value.includes("("))) {
    throw new Miss(text, "assigns a value that bash may evaluate; use a plain assignment");
  }
  naming("-x -r -p")(args, text);
};

const test: Check = (args, text) => {
  // `-v 'a[$(command)]'` runs the command.
  const asksAboutElement = (word: Word, next: Word | undefined): boolean =>
    mayBe(word, "-v") && (word.splits || (next !== undefined && (next.value?.includes("[") ?? true)));
  if (args.some((word, index) => asksAboutElement(word, args[index + 1]))) {
    throw new Miss(text, "has an argument that bash may evaluate; put variables in quotes");
  }
};

const printf: Check = (args, text) => {
  const format = args[args[0]?.value === "--" ? 1 : 0];
  const assigns = (value: string): boolean => value.startsWith("-v") || /%[^a-zA-Z%]*[hjlLtz]*n/.test(value);
  if (format && (format.value === undefined || assigns(format.value))) {
    throw new Miss(text, "may assign to a variable; give printf a plain format");
  }
};

const set: Check = (args, text) => {
  const harmless = /^([-+][euxvfC]*o?|--|pipefail|errexit|nounset|xtrace|noglob)$/;
  if (!args.every(({ value }) => harmless.test(value ?? ""))) {
    throw new Miss(text, "changes how the shell reads commands");
  }
};

const wait: Check = (args, text) => {
  if (args.some((word) => word.value?.includes("p") ?? mayBe(word, "-p"))) {
    throw new Miss(text, "may assign to a variable");
  }
};

const CHECKS: ReadonlyMap<string, Check> = new Map(
  Object.entries({
    export: naming("-n -p"),
    unset: naming("-v"),
    read: naming("-r -s -d= -n= -N= -p= -t="),
    declare,
    typeset: declare,
    local: declare,
    readonly: declare,
    test,
    "[": test,
    printf,
    set,
    wait,
  }),
);

/** Refuses the uses of a shell builtin that run something else, even where the builtin is allowed. */
export function checkBuiltin(name: string, args: Word[], text: string): void {
  if (UNDECIDABLE.has(name)) throw new Miss(text, "can run commands that its text does not show");
  CHECKS.get(name)?.(args, text);
}

import type { Dialect } from "./bash/script.js";
import { literal, mayBe, type Word } from "./bash/words.js";
import { Miss } from "./miss.js";
import { readOptions } from "./options.js";
import { checkVariable } from "./variables.js";

/** What a wrapper goes on to run. */
export type Wrapped = { words: Word[]; elsewhere?: boolean } | { script: Word; dialect: Dialect };

export interface Wrapper {
  /** Whether it does more than run the command, and so has to be allowed itself. */
  mustBeListed?: boolean;
  unwrap(args: Word[], text: string): Wrapped[];
}

const ANY_ARGUMENTS: Word = { value: undefined, prefix: "", splits: true };

/** A program that takes options, then a fixed number of operands, then the command. */
function prefix(known: string, ownOperands = 0): Wrapper {
  return {
    unwrap(args, text) {
      const { operands } = readOptions(args, known, text);
      if (operands.slice(0, ownOperands).some(({ splits }) => splits)) throw new Miss(text, "has a computed operand");
      return operands.length > ownOperands ? [{ words: operands.slice(ownOperands) }] : [];
    },
  };
}

function shell(dialect: Dialect, mustBeListed = false): Wrapper {
  return {
    mustBeListed,
    unwrap(args, text) {
      const { given, operands } = readOptions(args, "-c -e -u -x -v -f -n -s -o= --norc --noprofile --version", text);
      if (given.some(([option, value]) => option === "-o" && !/^(pipefail|errexit|nounset|xtrace)$/.test(value))) {
        throw new Miss(text, "changes how the shell reads commands");
      }
      const [script] = operands;
      if (script?.prefix.startsWith("+")) throw new Miss(text, "changes how the shell reads commands");
      return script && given.some(([option]) => option === "-c") ? [{ script, dialect }] : [];
    },
  };
}

const env: Wrapper = {
  unwrap(args, text) {
    const { given, operands } = readOptions(args, "-0 -u= --unset= -C= --chdir=", text);
    for (const [option, name] of given) if (option === "-u" || option === "--unset") checkVariable(name);
    const start = operands.findIndex((word) => word.splits || !word.prefix.includes("="));
    for (const { prefix } of start < 0 ? operands : operands.slice(0, start)) {
      checkVariable(prefix.slice(0, prefix.indexOf("=")));
    }
    const elsewhere = given.some(([option]) => option === "-C" || option === "--chdir");
    return start < 0 ? [] : [{ words: operands.slice(start), elsewhere }];
  },
};

const command: Wrapper = {
  unwrap(args, text) {
    const { given, operands } = readOptions(args, "-v -V", text);
    return given.length === 0 && operands.length > 0 ? [{ words: operands }] : [];
  },
};

/** The word as it is once `placeholder` has been replaced by a file's name. */
function filledIn(word: Word, placeholder: string, splits: boolean): Word {
  if (word.value === undefined) return { ...word, prefix: "" };
  const at = word.value.indexOf(placeholder);
  return at < 0 ? word : { value: undefined, prefix: word.value.slice(0, at), splits };
}

const xargs: Wrapper = {
  unwrap(args, text) {
    const known =
      "-0 -r -t -x -a= -d= -E= -I= -L= -n= -P= -s= --null --no-run-if-empty --verbose --delimiter= --max-args= --max-procs=";
    const { given, operands } = readOptions(args, known, text);
    let words = operands.length > 0 ? operands : [literal("echo")];
    for (const [option, placeholder] of given) {
      if (option === "-I") words = words.map((word) => filledIn(word, placeholder, false));
    }
    return [{ words: [...words, ANY_ARGUMENTS] }];
  },
};

const FIND_ACTIONS = ["-exec", "-execdir", "-ok", "-okdir"];

const find: Wrapper = {
  mustBeListed: true,
  unwrap(args, text) {
    const mayEnd = (word: Word): boolean => mayBe(word, ";") || mayBe(word, "+");
    const lastEnd = args.findLastIndex(mayEnd);
    const actions: Wrapped[] = [];
    let open: Word[] | undefined;
    args.forEach((word, index) => {
      const mayBegin = FIND_ACTIONS.some((action) => mayBe(word, action));
      // An action needs its terminator, so a single computed argument begins none unless a later one can end it.
      const hidesAction = word.value === undefined && (word.splits || index < lastEnd);
      if (open ? mayBegin || (word.value === undefined && mayEnd(word)) : mayBegin && hidesAction) {
        throw new Miss(
          text,
          "has an argument that could begin or end an `-exec`; put patterns and variables in quotes",
        );
      }
      if (mayBegin && word.value !== undefined) {
        open = [];
        actions.push({ words: open, elsewhere: word.value.endsWith("dir") });
      } else if (word.value === ";" || (word.value === "+" && args[index - 1]?.value === "{}")) open = undefined;
      else open?.push(filledIn(word, "{}", args[index + 1]?.value === "+"));
    });
    return actions;
  },
};

const watch: Wrapper = {
  mustBeListed: true,
  unwrap(args, text) {
    const { operands } = readOptions(args, "-n= --interval= -t -d -g -e -c", text);
    const known = operands.every(({ value }) => value !== undefined);
    return [{ script: known ? literal(operands.map(({ value }) => value).join(" ")) : ANY_ARGUMENTS, dialect: "sh" }];
  },
};

function listed(wrapper: Wrapper): Wrapper {
  return { ...wrapper, mustBeListed: true };
}

export const WRAPPERS: ReadonlyMap<string, Wrapper> = new Map(
  Object.entries({
    bash: shell("bash"),
    sh: shell("sh"),
    dash: shell("sh"),
    zsh: shell("sh", true),
    ksh: shell("sh", true),
    builtin: prefix(""),
    command,
    exec: prefix(""),
    time: prefix("-p"),
    env,
    nice: prefix("-n= --adjustment="),
    ionice: prefix("-c= -n= -t"),
    nohup: prefix(""),
    setsid: prefix("-f -w --fork --wait"),
    stdbuf: prefix("-i= -o= -e="),
    timeout: prefix("-k= -s= -v --kill-after= --signal= --foreground --preserve-status --verbose", 1),
    xargs,
    find,
    watch,
    sudo: listed(prefix("-n -u= -g= -H")),
    doas: listed(prefix("-n -u=")),
    flock: listed(prefix("-n -s -x -w=", 1)),
    taskset: listed(prefix("-c", 1)),
    busybox: listed(prefix("")),
  }),
);

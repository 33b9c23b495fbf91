import type { Word } from "./bash/words.js";
import { Miss } from "./miss.js";

export interface Options {
  /** Each option that was given, as spelled, with its value if it takes one. */
  given: [option: string, value: string][];
  operands: Word[];
}

/**
 * Reads the options before a program's first operand. `known` lists them, as in `-v -s= --signal=`, where `=` marks one
 * that takes a value. Any other option is a miss, because it hides where the operands begin.
 */
export function readOptions(args: Word[], known: string, text: string): Options {
  const spellings = new Set(known.split(" "));
  const given: Options["given"] = [];
  let next = 0;
  const take = (): string => {
    const value = args[next++]?.value;
    if (value === undefined) throw new Miss(text, "has an option that is computed or incomplete");
    return value;
  };

  while (next < args.length && mayBeOption(args[next])) {
    const argument = take();
    if (argument === "--") break;
    for (const [option, attached] of split(argument)) {
      if (spellings.has(`${option}=`)) {
        given.push([option, attached ?? take()]);
        break;
      }
      if (!spellings.has(option) || (option.startsWith("--") && attached !== undefined)) {
        throw new Miss(text, `has the option ${option}, whose effect the policy does not know`);
      }
      given.push([option, ""]);
    }
  }
  return { given, operands: args.slice(next) };
}

function mayBeOption(word: Word | undefined): boolean {
  return word !== undefined && (word.prefix.startsWith("-") || (word.value === undefined && word.prefix === ""));
}

/** The options that one argument may hold, each with the text that would be its value. */
function* split(argument: string): Generator<[option: string, attached: string | undefined]> {
  const [, long, value] = /^(--[^=]*|-$)(?:=(.*))?/s.exec(argument) ?? [];
  if (long) yield [long, value];
  else for (let at = 1; at < argument.length; at++) yield [`-${argument[at]}`, argument.slice(at + 1) || undefined];
}

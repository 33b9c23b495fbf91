import { startOfLine } from "./bytes.js";
import { rarestPart } from "./rarity.js";

/** For some bytes, gives an offset in the next line, from the one that starts at `from` on, that may hold a match, or -1. */
export type Prefilter = (bytes: Buffer) => (from: number) => number;

/** One character of a pattern: as JavaScript would write it, how much it narrows a search, and itself if it is a literal. */
interface Atom {
  source: string;
  weight: number;
  literal?: string;
}

/** Every match holds one of these sequences. */
type Requirement = Atom[][];

const MAX_ATOMS = 24;
const TOKEN =
  /\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\\d+|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\(\?P?<\w+>|\(\?[a-zA-Z-]*[:)]|(?:[*+?]|\{\d+(?:,\d*)?\})\??|./gsu;
/** Classes of ASCII characters that RE2 and JavaScript read alike. */
const PLAIN_CLASS = /^(\\[dw]|\[(?![\]^])(\\[dw](?!-[^\]])|\\[!-/:-@[-`{-~]|[ -Z^-~])+\])$/;

/**
 * Quick searches for what every match of a valid RE2 pattern must hold.
 * What they hand to JavaScript's own engine has a fixed length and no repetition, and so cannot blow up.
 */
export function prefiltersFor(source: string): Prefilter[] {
  const tokens = source.match(TOKEN) ?? [];
  const anyCase = tokens.some((token) => /^\(\?[a-zA-Z-]*i[a-zA-Z-]*[:)]$/.test(token));
  const requirements = source.includes("\\Q") ? [] : ofAlternatives(tokens.reverse(), anyCase);
  const telling = requirements.filter((requirement, i) => i === 0 || (i < 3 && strength(requirement) > 1.5));
  return telling.map((requirement) => findRequirement(requirement, anyCase));
}

/** Each search in turn skips to the next line that it accepts, until they agree on one. */
export function inOneLine(searches: Prefilter[]): Prefilter {
  return (bytes) => {
    const finders = searches.map((search) => search(bytes));
    return (from) => {
      let line = from;
      for (let turn = 0, agreed = 0; agreed < finders.length; turn++) {
        const at = finders[turn % finders.length]?.(line) ?? -1;
        if (at < 0) return -1;
        const found = startOfLine(bytes, at);
        agreed = found === line ? agreed + 1 : 1;
        line = found;
      }
      return line;
    };
  };
}

function findRequirement(requirement: Requirement, anyCase: boolean): Prefilter {
  if (!anyCase && requirement.length <= 4 && requirement.every((atoms) => atoms.every((atom) => atom.literal))) {
    return findLiterals(requirement.map((atoms) => Buffer.from(atoms.map((atom) => atom.literal).join(""))));
  }
  const alternatives = requirement.map((atoms) => atoms.map((atom) => atom.source).join(""));
  // RE2 also takes the Kelvin sign and the long s for cases of k and s.
  if (anyCase) alternatives.push("\\xe2\\x84\\xaa", "\\xc5\\xbf");
  return findExpression(new RegExp(alternatives.join("|"), anyCase ? "gi" : "g"));
}

/** The strongest first. Takes tokens from the end of the list, up to the bracket that closes the group. */
function ofAlternatives(tokens: string[], anyCase: boolean): Requirement[] {
  const first = ofSequence(tokens, anyCase);
  const strongest = [first[0]];
  while (tokens.pop() === "|") strongest.push(ofSequence(tokens, anyCase)[0]);
  if (strongest.length === 1) return first;
  return strongest.every((branch) => branch !== undefined) ? [strongest.flat()] : [];
}

function ofSequence(tokens: string[], anyCase: boolean): Requirement[] {
  const choices: Requirement[] = [];
  let run: Atom[] = [];
  const endRun = (): void => {
    if (run.length > 0) choices.push([run.slice(0, MAX_ATOMS)]);
    run = [];
  };
  while (tokens.length > 0 && tokens.at(-1) !== "|" && tokens.at(-1) !== ")") {
    const token = tokens.pop() as string;
    const group = token.startsWith("(") && !token.endsWith(")") ? ofAlternatives(tokens, anyCase) : [];
    const atom = atomOf(token, anyCase);
    const { least, exact } = takeRepetition(tokens);
    const copies: Atom[] = atom ? new Array(Math.min(least, MAX_ATOMS)).fill(atom) : [];
    run.push(...copies);
    if (!atom || !exact || least > MAX_ATOMS) {
      endRun();
      run.push(...copies);
    }
    if (least > 0) choices.push(...group);
  }
  endRun();
  return choices.sort((a, b) => strength(b) - strength(a));
}

function takeRepetition(tokens: string[]): { least: number; exact: boolean } {
  // A repetition after a change of flags applies to what stands before that.
  while (/^\(\?.*\)$/.test(tokens.at(-1) ?? "")) tokens.pop();
  const repetition = /^(?:[*?]|(\+)|\{(0|[1-9]\d*)(\}|,))/.exec(tokens.at(-1) ?? "");
  if (!repetition) return { least: 1, exact: true };
  tokens.pop();
  const again = takeRepetition(tokens);
  const least = repetition[1] ? 1 : Number(repetition[2] ?? 0);
  return { least: least * again.least, exact: repetition[3] === "}" && again.exact };
}

function atomOf(token: string, anyCase: boolean): Atom | undefined {
  if (PLAIN_CLASS.test(token)) return { source: token, weight: /\\w|a-z/.test(token) ? 0.2 : 0.6 };
  const literal = /^(?:\\([ -/:-@[-`{-~])|([^\\.^$([{\0-\x1f\ufffd]))$/u.exec(token)?.slice(1).join("");
  if (!literal || (anyCase && literal > "\x7f")) return undefined;
  return { source: Buffer.from(literal).toString("hex").replace(/../g, "\\x$&"), weight: 1, literal };
}

function strength(requirement: Requirement): number {
  const weights = requirement.map((atoms) => atoms.reduce((sum, atom) => sum + atom.weight, 0));
  return Math.min(...weights) - requirement.length / 100;
}

function findLiterals(literals: Buffer[]): Prefilter {
  // `indexOf` is as fast as its first byte is rare.
  const needles = literals.map((literal) =>
    literal.subarray(rarestPart(literal.subarray(0, Math.max(1, literal.length - 3)), 1)),
  );
  return (bytes) => {
    const found = needles.map(() => -1);
    return (from) => {
      let nearest = Infinity;
      for (const [i, needle] of needles.entries()) {
        let at = found[i] as number;
        if (at < from) at = bytes.indexOf(needle, from);
        found[i] = at < 0 ? Infinity : at;
        nearest = Math.min(nearest, found[i]);
      }
      return nearest === Infinity ? -1 : nearest;
    };
  };
}

function findExpression(expression: RegExp): Prefilter {
  return (bytes) => {
    const text = bytes.toString("latin1");
    return (from) => {
      expression.lastIndex = from;
      return expression.exec(text)?.index ?? -1;
    };
  };
}

import type { RE2JS } from "re2js";
import { rarestPart } from "./rarity.js";

/** What re2js works out that every match must hold. */
interface Requirement {
  type: number;
  str: string;
  subs: Requirement[];
}

const EXACT = 1;
const ALL_OF = 2;
const ANY_OF = 3;
/** Each takes a pass over the bytes, and the automaton takes no longer than this many. */
const MAX_LITERALS = 3;

/** A few literals, one of which is in every match. Native searches for them pass over most bytes at almost no cost. */
export class Literals {
  readonly #needles: Buffer[] | undefined;

  constructor(compiled: RE2JS) {
    // `indexOf` is as fast as its first byte is rare.
    this.#needles = longestIn(compiled.re2().prefilter)?.map((literal) =>
      literal.subarray(rarestPart(literal.subarray(0, Math.max(1, literal.length - 3)), 1)),
    );
  }

  /** A search for the next of them, from offsets that only grow: Infinity if there is none, and `from` if no literal is needed. */
  finder(bytes: Buffer): (from: number) => number {
    const needles = this.#needles;
    if (!needles) return (from) => from;
    const found = needles.map(() => -1);
    return (from) => {
      for (const [i, needle] of needles.entries()) {
        if ((found[i] as number) >= from) continue;
        const at = bytes.indexOf(needle, from);
        found[i] = at < 0 ? Infinity : at;
      }
      return Math.min(...found);
    };
  }
}

function longestIn(requirement: Requirement | null): Buffer[] | undefined {
  if (requirement?.type === EXACT) return [Buffer.from(requirement.str)];
  const choices = requirement?.subs.map(longestIn) ?? [];
  const known = choices.filter((literals) => literals !== undefined);
  if (requirement?.type === ALL_OF) return known.sort((a, b) => shortest(b) - shortest(a))[0];
  const isUsable = requirement?.type === ANY_OF && known.length === choices.length;
  return isUsable && known.flat().length <= MAX_LITERALS ? known.flat() : undefined;
}

function shortest(literals: Buffer[]): number {
  return Math.min(...literals.map((literal) => literal.length));
}

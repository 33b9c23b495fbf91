/** For the first two bytes of each triple of a set, a bit for the low five bits of its third. */
export type Triples = Int32Array;

const PAIRS = 0x10000;

export function noTriples(): Triples {
  return new Int32Array(PAIRS);
}

/**
 * The next offset, an even number of bytes after `from`, with one of the triples; or -1. The last three bytes are not looked at.
 *
 * Every byte of output comes through here. The set is copied to a constant of this closure, which V8 reads without checks
 * and so half again as fast. A constant of the module would not stay one in a bundle.
 */
export const nextTriple = (() => {
  const table = noTriples();
  let loaded: Triples | undefined;

  /** The answer is the lowest bit. */
  const lookUp = (words: DataView, at: number): number => {
    const word = words.getInt32(at, true);
    return (table[word & 0xffff] as number) >> (word >>> 16);
  };

  return (triples: Triples, words: DataView, from: number, end: number): number => {
    if (loaded !== triples) {
      table.set(triples);
      loaded = triples;
    }
    let at = from;
    for (; at + 18 <= end; at += 16) {
      const early = lookUp(words, at) | lookUp(words, at + 2) | lookUp(words, at + 4) | lookUp(words, at + 6);
      const late = lookUp(words, at + 8) | lookUp(words, at + 10) | lookUp(words, at + 12) | lookUp(words, at + 14);
      if ((early | late) & 1) break;
    }
    for (; at + 4 <= end; at += 2) if (lookUp(words, at) & 1) return at;
    return -1;
  };
})();

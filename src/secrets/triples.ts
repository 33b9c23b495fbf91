/** For the first two bytes of each triple of a set, a bit for the low five bits of its third. */
export type Triples = Int32Array;

export const PAIRS = 0x10000;

/**
 * The next offset, an even number of bytes after `from`, with one of the triples; or -1. The last three bytes are not looked at.
 *
 * Every byte of output comes through here, and with a plain loop redaction takes two thirds longer. The set is copied to
 * a constant of this closure, which V8 reads without checks. A constant of the module would not stay one in a bundle.
 */
export const nextTriple = (() => {
  const table = new Int32Array(PAIRS);
  let loaded: Triples | undefined;

  /** Whether a triple starts in `word`, at its first or third byte. The answer is the lowest bit. */
  const startsIn = (word: number, next: number): number =>
    ((table[word & 0xffff] as number) >> (word >>> 16)) | ((table[word >>> 16] as number) >> next);

  return (triples: Triples, words: DataView, from: number, end: number): number => {
    if (loaded !== triples) {
      table.set(triples);
      loaded = triples;
    }
    let at = from;
    for (; at + 20 <= end; at += 8) {
      const second = words.getInt32(at + 4, true);
      const third = words.getInt32(at + 8, true);
      if ((startsIn(words.getInt32(at, true), second) | startsIn(second, third)) & 1) break;
      at += 8;
      const fourth = words.getInt32(at + 4, true);
      if ((startsIn(third, fourth) | startsIn(fourth, words.getInt32(at + 8, true))) & 1) break;
    }
    for (; at + 4 <= end; at += 2) {
      const word = words.getInt32(at, true);
      if (((table[word & 0xffff] as number) >> (word >>> 16)) & 1) return at;
    }
    return -1;
  };
})();

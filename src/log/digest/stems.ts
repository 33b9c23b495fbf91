import { byteClass, wordsOf } from "../../text/bytes.js";
import { rarestPart } from "../../text/rarity.js";

/** Beside one of these a word is part of a path or a name, as in `test_error`. */
const JOINS = byteClass(/[/_]/);

/** Four bytes of a stem, from this offset in it. */
interface Anchor {
  stem: Uint8Array;
  offset: number;
}

/**
 * Finds any of many words, in either case, at a cost that does not grow with their number.
 * Five bytes of a word hold two runs of four, and one of them starts at an even offset. So only those are looked up.
 */
export class StemFinder {
  /** For the hash of four bytes, an index in `#anchors`, or 0. */
  readonly #table = new Uint8Array(1 << 18);
  readonly #anchors: Anchor[][] = [[]];

  constructor(stems: string[]) {
    for (const text of stems) {
      const stem = Buffer.from(text).map((byte) => byte | 0x20);
      const first = rarestPart(Buffer.from(stem), 5);
      for (const offset of [first, first + 1]) {
        const own = this.#anchors.push([{ stem, offset }]) - 1;
        for (const hash of quadsOf(stem.subarray(offset, offset + 4)).map(hashOf)) {
          const taken = this.#table[hash] as number;
          if (taken === 0) this.#table[hash] = own;
          else if (this.#anchors[taken]?.at(-1)?.stem !== stem) this.#anchors[taken]?.push({ stem, offset });
        }
      }
    }
  }

  /** A search of `bytes`: an offset within the first word at or after `from`, or -1. */
  in(bytes: Buffer): (from: number) => number {
    const words = wordsOf(bytes);
    const table = this.#table;
    return (from) => {
      for (let at = nextHit(table, words, from); at >= 0; at = nextHit(table, words, at + 2)) {
        for (const { stem, offset } of this.#anchors[table[hashOf(words.getInt32(at, true))] as number] as Anchor[]) {
          if (standsAt(bytes, at - offset, stem)) return at + 1;
        }
      }
      return -1;
    };
  }
}

/** Every byte of a large log comes through here, and a plain loop takes twice as long. */
function nextHit(table: Uint8Array, words: DataView, from: number): number {
  const end = words.byteLength;
  const look = (at: number): number => table[hashOf(words.getInt32(at, true))] as number;
  let at = from;
  while (at + 14 <= end && (look(at) | look(at + 2) | look(at + 4) | look(at + 6) | look(at + 8) | look(at + 10)) === 0)
    at += 12;
  for (; at + 4 <= end; at += 2) if (look(at) !== 0) return at;
  return -1;
}

/** 18 bits, the same for letters of either case. */
function hashOf(quad: number): number {
  return Math.imul(quad | 0x20202020, -0x61c8864f) >>> 14;
}

/** Every four bytes of text that begin with these. */
function quadsOf(bytes: Uint8Array): number[] {
  if (bytes.length === 4) return [Buffer.from(bytes).readInt32LE()];
  const next = [...Array(128).keys()].filter((byte) => byte & 0x20);
  return next.flatMap((byte) => quadsOf(Uint8Array.of(...bytes, byte)));
}

function standsAt(bytes: Buffer, start: number, stem: Uint8Array): boolean {
  for (let i = 0; i < stem.length; i++) if (((bytes[start + i] as number) | 0x20) !== stem[i]) return false;
  return !JOINS[bytes[start - 1] ?? 0] && !JOINS[bytes[start + stem.length] ?? 0];
}

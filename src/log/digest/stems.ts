import { byteClass, wordsOf } from "../../text/bytes.js";

/** Setting this bit in each of four bytes makes letters lower case. */
const FOLD = 0x20202020;
const HASH_BITS = 16;
/** Beside one of these a word is part of a path or a name, as in `test_error`. */
const JOINS = byteClass(/[/_]/);

/**
 * Finds any of many words, in either case, at a cost that does not grow with their number.
 * Wherever a word stands, its first or its second four bytes start at an even offset, so only those are looked up.
 */
export class StemFinder {
  readonly #hashes = new Uint8Array(1 << HASH_BITS);
  readonly #byQuad = new Map<number, { stem: Uint8Array; offset: number }[]>();

  constructor(stems: string[]) {
    for (const stem of stems.map((text) => Buffer.from(text).map((byte) => byte | 0x20))) {
      for (const offset of [0, 1]) {
        for (const quad of quadsOf(stem.subarray(offset, offset + 4))) {
          this.#hashes[hashOf(quad)] = 1;
          this.#byQuad.set(quad, [...(this.#byQuad.get(quad) ?? []), { stem, offset }]);
        }
      }
    }
  }

  /** A search of `bytes`: an offset within the first word at or after `from`, or -1. */
  in(bytes: Buffer): (from: number) => number {
    const words = wordsOf(bytes);
    const last = bytes.length - 4;
    return (from) => {
      for (
        let at = nextHash(this.#hashes, words, from, last);
        at >= 0;
        at = nextHash(this.#hashes, words, at + 2, last)
      ) {
        const candidates = this.#byQuad.get(words.getInt32(at, true) | FOLD);
        if (candidates?.some(({ stem, offset }) => standsAt(bytes, at - offset, stem))) return at + 1;
      }
      return -1;
    };
  }
}

/** Every byte of a large log comes through here. */
function nextHash(hashes: Uint8Array, words: DataView, from: number, last: number): number {
  for (let at = from; at <= last; at += 2) if (hashes[hashOf(words.getInt32(at, true) | FOLD)] !== 0) return at;
  return -1;
}

function hashOf(quad: number): number {
  return Math.imul(quad, 0x9e3779b1) >>> (32 - HASH_BITS);
}

/** Every four bytes that begin with these. */
function quadsOf(bytes: Uint8Array): number[] {
  if (bytes.length === 4) return [Buffer.from(bytes).readInt32LE()];
  // A short word is followed by text.
  const next = Array.from({ length: 128 }, (_, byte) => byte).filter((byte) => byte & 0x20);
  return next.flatMap((byte) => quadsOf(Uint8Array.of(...bytes, byte)));
}

function standsAt(bytes: Buffer, start: number, stem: Uint8Array): boolean {
  for (let i = 0; i < stem.length; i++) if (((bytes[start + i] as number) | 0x20) !== stem[i]) return false;
  return !JOINS[bytes[start - 1] ?? 0] && !JOINS[bytes[start + stem.length] ?? 0];
}

import { isUtf8 } from "node:buffer";
import { byteClass } from "./bytes.js";
import type { Span } from "./pattern.js";

/** Control characters that terminal output has no use for, and bytes that UTF-8 never holds. */
const STRAY = byteClass(/[\0-\x06\x10-\x1a\x1c-\x1f\xc0\xc1\xf5-\xff]/);
/** This many bytes in a row without a stray one are text again. */
const TEXT_RUN = 128;
const EDGE = 32;
const MAX_LULL = 1024;
/** A long stretch is judged by about this many of its bytes. */
const SAMPLES = 4096;

/** The parts that are data rather than text. Text with separators, a legacy encoding or a few bad bytes is not. */
export function binaryStretches(bytes: Buffer): Span[] {
  const stretches: Span[] = [];
  for (let start = 0; start < bytes.length; start++) {
    if (!STRAY[bytes[start] as number]) continue;
    const end = endOfStrays(bytes, start);
    if (isData(bytes.subarray(start, end))) {
      const stretch = widen(bytes, start, end);
      const last = stretches.at(-1);
      // Compressed data can go a while without a stray byte, and is no text meanwhile.
      const continues =
        last && stretch.start - last.end <= MAX_LULL && !isUtf8(bytes.subarray(last.end, stretch.start));
      if (continues) last.end = stretch.end;
      else stretches.push(stretch);
    }
    start = end - 1;
  }
  return stretches;
}

/** Leaps from each stray byte to the furthest within reach. */
function endOfStrays(bytes: Buffer, first: number): number {
  for (let last = first; ; ) {
    let next = Math.min(last + TEXT_RUN, bytes.length - 1);
    while (!STRAY[bytes[next] as number]) next--;
    if (next === last) return last + 1;
    last = next;
  }
}

function isData(bytes: Buffer): boolean {
  // An odd stride meets both halves of the characters of UTF-16.
  const stride = Math.floor(bytes.length / SAMPLES) | 1;
  const samples = bytes.length / stride;
  const controls = new Set<number>();
  let strays = 0;
  let zeros = 0;
  for (let at = 0; at < bytes.length; at += stride) {
    const byte = bytes[at] as number;
    if (!STRAY[byte]) continue;
    strays++;
    if (byte === 0) zeros++;
    if (byte < 0x20) controls.add(byte);
  }
  return (controls.size >= 4 && strays >= 8 && strays >= 0.04 * samples) || (zeros >= 32 && zeros >= 0.6 * samples);
}

/** Takes in the invalid bytes just outside the first and last stray ones. */
function widen(bytes: Buffer, start: number, end: number): Span {
  const isHigh = (byte: number): boolean => byte >= 0x80;
  const before = bytes.subarray(Math.max(0, start - EDGE), start);
  const after = bytes.subarray(end, end + EDGE);
  return {
    start: isUtf8(before) ? start : start - before.length + before.findIndex(isHigh),
    end: isUtf8(after) ? end : end + after.findLastIndex(isHigh) + 1,
  };
}

import { isUtf8 } from "node:buffer";
import { byteClass } from "./bytes.js";
import type { Span } from "./pattern.js";

/** Control characters that terminal output has no use for, and bytes that UTF-8 never holds. */
const STRAY = byteClass(/[\0-\x06\x10-\x1a\x1c-\x1f\xc0\xc1\xf5-\xff]/);
const STRAY_CONTROL = /[\0-\x06\x10-\x1a\x1c-\x1f]/;
/** This many bytes in a row without a stray one are text again. */
const TEXT_RUN = 128;
const EDGE = 32;

/** Whether the decoded text is worth a look by `binaryStretches`. */
export function mayHoldBinary(text: string): boolean {
  return STRAY_CONTROL.test(text);
}

/** The parts that are data rather than text. Text with separators, a legacy encoding or a few bad bytes is not. */
export function binaryStretches(bytes: Buffer): Span[] {
  const stretches: Span[] = [];
  for (let at = 0; at < bytes.length; at++) {
    if (!STRAY[bytes[at] as number]) continue;
    const start = at;
    let end = at;
    let strays = 0;
    let zeros = 0;
    let controlsSeen = 0;
    for (; at < bytes.length && at - end < TEXT_RUN; at++) {
      const byte = bytes[at] as number;
      if (!STRAY[byte]) continue;
      strays++;
      if (byte === 0) zeros++;
      if (byte < 0x20) controlsSeen |= 1 << byte;
      end = at + 1;
    }
    const variety = controlsSeen.toString(2).replaceAll("0", "").length;
    const length = end - start;
    if ((variety >= 4 && strays >= 8 && strays * 25 >= length) || (zeros >= 32 && zeros * 5 >= length * 3)) {
      stretches.push(widen(bytes, start, end));
    }
    at = end - 1;
  }
  return stretches;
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

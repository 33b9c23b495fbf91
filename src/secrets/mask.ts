import { CR, ESC, LF, Scratch, wordsOf } from "../text/bytes.js";
import { endOfSequence } from "../text/escapes.js";
import type { Span } from "../text/pattern.js";
import { markerOf } from "./markers.js";

export interface SecretSpan extends Span {
  kind: string;
}

interface Marker {
  words: DataView;
  length: number;
}

/** Up to this many bytes are copied sooner by a loop than by a native call. */
const SHORT = 128;

const masked = new Scratch();
const markers = new Map<string, Marker>();

/**
 * Puts a marker in the place of each secret. The result is valid until the next call.
 * Line breaks and control sequences inside a secret follow its marker, so that line numbers and colours stay right.
 */
export function mask(bytes: Buffer, secrets: SecretSpan[]): Buffer {
  if (secrets.length === 0) return bytes;
  const result = masked.take(secrets.reduce((size, { kind }) => size + markerBytes(kind).length, bytes.length));
  const [source, target] = [wordsOf(bytes), wordsOf(result)];
  let from = 0;
  let to = 0;
  for (const { start, end, kind } of secrets) {
    to += start - from > SHORT ? bytes.copy(result, to, from, start) : copyShort(source, from, start, target, to);
    const marker = markerBytes(kind);
    to += copyShort(marker.words, 0, marker.length, target, to);
    if (mayHoldControl(source, start, end)) to = copyLayout(bytes, start, end, result, to);
    from = end;
  }
  return result.subarray(0, to + bytes.copy(result, to, from));
}

/** Counts the bytes that it copied. */
function copyShort(source: DataView, start: number, end: number, target: DataView, to: number): number {
  const length = end - start;
  let at = 0;
  for (; at + 4 <= length; at += 4) target.setInt32(to + at, source.getInt32(start + at, true), true);
  for (; at < length; at++) target.setUint8(to + at, source.getUint8(start + at));
  return length;
}

/** Looks at four bytes at once for one below the space. */
function mayHoldControl(words: DataView, start: number, end: number): boolean {
  if (end - start < 4) return true;
  let found = 0;
  for (let at = start; at < end; at += 4) {
    const word = words.getInt32(Math.min(at, end - 4), true);
    found |= (word - 0x20202020) & ~word;
  }
  return (found & 0x80808080) !== 0;
}

/** Gives the offset in `target` after what it copied. */
function copyLayout(bytes: Buffer, start: number, end: number, target: Buffer, offset: number): number {
  let to = offset;
  for (let at = start; at < end; at++) {
    const byte = bytes[at] as number;
    if (byte > ESC) continue;
    if (byte === LF || byte === CR) target[to++] = byte;
    else if (byte === ESC) {
      const length = bytes.copy(target, to, at, Math.min(end, endOfSequence(bytes, at)));
      to += length;
      at += length - 1;
    }
  }
  return to;
}

function markerBytes(kind: string): Marker {
  let marker = markers.get(kind);
  if (!marker) {
    const bytes = Buffer.from(markerOf(kind));
    marker = { words: wordsOf(bytes), length: bytes.length };
    markers.set(kind, marker);
  }
  return marker;
}

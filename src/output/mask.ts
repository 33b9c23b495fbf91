import { CR, ESC, LF, Scratch, wordsOf } from "./bytes.js";
import type { Span } from "./pattern.js";
import { endOfSequence } from "./uncoloured.js";

export interface SecretSpan extends Span {
  kind: string;
}

/** Up to this many bytes are copied sooner by a loop than by a native call. */
const SHORT = 128;

const masked = new Scratch();
const markers = new Map<string, Buffer>();

export function markerOf(kind: string): string {
  return `[REDACTED:${kind}]`;
}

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
    if (start - from > SHORT) to += bytes.copy(result, to, from, start);
    else {
      for (; from + 4 <= start; from += 4, to += 4) target.setInt32(to, source.getInt32(from, true), true);
      while (from < start) result[to++] = bytes[from++] as number;
    }
    const marker = markerBytes(kind);
    result.set(marker, to);
    to = copyLayout(bytes, start, end, result, to + marker.length);
    from = end;
  }
  return result.subarray(0, to + bytes.copy(result, to, from));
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

function markerBytes(kind: string): Buffer {
  let marker = markers.get(kind);
  if (!marker) {
    marker = Buffer.from(markerOf(kind));
    markers.set(kind, marker);
  }
  return marker;
}

import type { JobLog } from "./job-log.js";

/** The last part of a log, as it is stored. */
export function tailOf(log: JobLog, maxBytes: number): Buffer {
  return Buffer.concat([...piecesOf(log, Math.max(0, log.size - maxBytes), log.size)].map(({ bytes }) => bytes));
}

/** The stored bytes between two positions. */
export function* piecesOf(log: JobLog, from: number, to: number): Generator<{ start: number; bytes: Buffer }> {
  for (let at = from; at < to; ) {
    const { bytes, position } = log.raw(at, to - at);
    const start = position - bytes.length;
    if (bytes.length === 0 || start >= to) return;
    yield { start, bytes: bytes.subarray(0, to - start) };
    at = position;
  }
}

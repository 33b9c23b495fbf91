import { MIRRORED_BYTES } from "../jobs/state.js";
import type { JobLog } from "../log/job-log.js";
import type { Point } from "../log/log-index.js";
import { LogStore } from "../log/log-store.js";
import { piecesOf } from "../log/pieces.js";
import { KIB, MIB } from "../protocol/limits.js";

const HEAD_BYTES = 32 * KIB;

export interface LogPiece {
  at: Point;
  base64: string;
}

/** The start and the last part of a log, with the places where they stand. */
export function endsOf(log: JobLog): LogPiece[] {
  const pieces = [
    ...piecesOf(log, 0, HEAD_BYTES),
    ...piecesOf(log, Math.max(HEAD_BYTES, log.size - MIRRORED_BYTES), log.size),
  ];
  return pieces.map(({ start, bytes }) => ({ at: log.pointAt(start), base64: bytes.toString("base64") }));
}

/** Stores the pieces as a log with the original's positions and line numbers. Says whether it has no gap. */
export function storeCopy(path: string, pieces: LogPiece[]): boolean {
  const store = new LogStore(path, 8 * MIB);
  for (const { at, base64 } of pieces) {
    if (at.position > store.end.position) store.skipTo(at);
    store.append(Buffer.from(base64, "base64"));
  }
  store.close();
  return store.storedBytes === store.end.position && !store.notes.failure;
}

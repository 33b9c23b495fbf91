import type { StreamName } from "../process/backend.js";
import { KIB, MIB } from "../protocol/limits.js";
import type { Item } from "../protocol/operations.js";
import type { Job } from "./job.js";
import { waitUntil } from "./waiting.js";

/** How far a job may run ahead of a taker of its live bytes, as a pipe's buffer would allow. */
const WINDOW_BYTES = 2 * MIB;
const PIECE_BYTES = 256 * KIB;

export interface Taker {
  /** Copies the item at once, since its bytes are only borrowed, and resolves once it has been dealt with. */
  emit(item: Item): Promise<void>;
  signal: AbortSignal;
}

export function bytesItem(bytes: Buffer, stream: StreamName = "stdout"): Item {
  return { kind: "bytes", stream, bytes };
}

/** The exact bytes from now until the job ends. None is dropped: a slow taker makes this one job wait. */
export async function streamLive(job: Job, { emit, signal }: Taker): Promise<void> {
  const { run } = job;
  if (!run) return;
  let inFlight = 0;
  let release: (() => void) | undefined;
  let lastTaken: Promise<void> | undefined;

  const sink = (chunk: Buffer, stream: StreamName): void => {
    const { length } = chunk;
    inFlight += length;
    if (inFlight > WINDOW_BYTES) release ??= run.holdOutput();
    lastTaken = emit(bytesItem(chunk, stream)).then(() => {
      inFlight -= length;
      if (inFlight > WINDOW_BYTES / 2) return;
      release?.();
      release = undefined;
    });
  };
  run.sinks.add(sink);
  await waitUntil(job, () => job.ended, signal);
  run.sinks.delete(sink);
  await lastTaken;
}

/** The log's bytes as they are stored. */
export function streamStored(job: Job, taker: Taker, follow: boolean): Promise<void> {
  return streamLog(job, taker, follow, 0, (position) => job.output.log.raw(position, PIECE_BYTES));
}

/** Clean text from `position` until the job ends. It moves no reader's position. */
export function streamText(job: Job, taker: Taker, position: number): Promise<void> {
  return streamLog(job, taker, true, position, (from) => {
    const next = job.output.log.since(from, 4 * MIB);
    return { bytes: Buffer.from(next.output), position: next.position };
  });
}

async function streamLog(
  job: Job,
  { emit, signal }: Taker,
  follow: boolean,
  start: number,
  read: (position: number) => { bytes: Buffer; position: number },
): Promise<void> {
  for (let position = start; !signal.aborted; ) {
    const piece = read(position);
    const { size } = job.output.log;
    const advanced = piece.position !== position;
    position = piece.position;
    if (piece.bytes.length > 0) await emit(bytesItem(piece.bytes));
    if (advanced) continue;
    if (!follow || job.ended) return;
    await waitUntil(job, () => job.ended || job.output.log.size !== size, signal);
  }
}

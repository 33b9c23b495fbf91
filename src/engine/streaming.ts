import type { StreamName } from "../process/backend.js";
import { KIB, MIB } from "../protocol/limits.js";
import type { Item } from "../protocol/operations.js";
import type { Execution, Sink } from "./execution.js";
import type { JobOutput } from "./job-output.js";
import { type Watchable, waitUntil } from "./watchers.js";

/** How far a job may run ahead of a consumer of its live bytes, as a pipe's buffer would allow. */
const WINDOW_BYTES = 2 * MIB;
const PIECE_BYTES = 256 * KIB;

export interface Consumer {
  /** Copies the item at once, since its bytes are only borrowed, and resolves once it has been dealt with. */
  emit(item: Item): Promise<void>;
  signal: AbortSignal;
}

/** A log that may still grow. */
interface Source extends Watchable {
  readonly output: JobOutput;
  readonly ended: boolean;
}

export function bytesItem(bytes: Buffer, stream: StreamName = "stdout"): Item {
  return { kind: "bytes", stream, bytes };
}

/** The exact bytes from now until the job ends. None is dropped: a slow consumer makes this one job wait. */
export async function streamLive(execution: Execution, { emit, signal }: Consumer): Promise<void> {
  let inFlight = 0;
  let release: (() => void) | undefined;
  let lastTaken: Promise<void> | undefined;

  const sink: Sink = (chunk, stream) => {
    const { length } = chunk;
    inFlight += length;
    if (inFlight > WINDOW_BYTES) release ??= execution.holdOutput();
    lastTaken = emit(bytesItem(chunk, stream)).then(() => {
      inFlight -= length;
      if (inFlight > WINDOW_BYTES / 2) return;
      release?.();
      release = undefined;
    });
  };
  execution.sinks.add(sink);
  await waitUntil(execution, () => execution.ended, signal);
  execution.sinks.delete(sink);
  await lastTaken;
}

/** The log's bytes as they are stored. */
export function streamStored(job: Source, consumer: Consumer, follow: boolean): Promise<void> {
  return streamLog(job, consumer, follow, 0, (position) => job.output.log.raw(position, PIECE_BYTES));
}

/** Clean text from `position` until the job ends. It moves no reader's position. */
export function streamText(job: Source, consumer: Consumer, position: number): Promise<void> {
  return streamLog(job, consumer, true, position, (from) => {
    const next = job.output.log.since(from, 4 * MIB);
    return { bytes: Buffer.from(next.output), position: next.position };
  });
}

async function streamLog(
  job: Source,
  { emit, signal }: Consumer,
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

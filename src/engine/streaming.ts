import type { StreamName } from "../process/backend.js";
import { KIB, MIB } from "../protocol/limits.js";
import type { Item } from "../protocol/operations.js";
import type { Resumed } from "../protocol/session.js";
import { EMPTY } from "../text/bytes.js";
import type { Execution, Sink } from "./execution.js";
import type { JobOutput } from "./job-output.js";
import type { Calls } from "./journal.js";
import { type Unsubscribe, type Watchable, waitUntil } from "./watchers.js";

/** How far a job may run ahead of a consumer of its live bytes, as a pipe's buffer would allow. */
const WINDOW_BYTES = 2 * MIB;
const PAUSE_MS = 20;
const PIECE_BYTES = 256 * KIB;

export interface Consumer {
  /** Copies the item at once, since its bytes are only borrowed, and resolves once it has been dealt with. */
  emit(item: Item): Promise<void>;
  signal: AbortSignal;
  /** The same when a call is sent again, after its keeper has gone. */
  callId?: string;
  resumed?: Resumed;
}

/** A log that may still grow. */
interface Source extends Watchable {
  readonly output: JobOutput;
  readonly ended: boolean;
}

export function bytesItem(bytes: Buffer, stream: StreamName = "stdout"): Item & { kind: "bytes" } {
  return { kind: "bytes", stream, bytes };
}

/** The exact bytes from now until the job ends. None is dropped: a slow consumer makes this one job wait. */
export function streamLive(execution: Execution, consumer: Consumer, sent = 0): Promise<void> {
  return streamWith(execution, consumer, { sent, redacted: false }, (sink) => {
    execution.sinks.add(sink);
    return () => execution.sinks.delete(sink);
  });
}

/**
 * The same with secrets masked. A tail that may begin a secret is held back, but in a pause what is safe of it is sent
 * ahead, because it is more often the end of a prompt or the echo of a key.
 */
export function streamRedacted(execution: Execution, consumer: Consumer, sent = 0): Promise<void> {
  const { output } = execution;
  return streamWith(execution, consumer, { sent, redacted: true }, (sink) => {
    const ahead = { stdout: EMPTY, stderr: EMPTY };
    const sendNew = (bytes: Buffer, stream: StreamName): void => {
      const sent = commonLength(bytes, ahead[stream]);
      if (sent < bytes.length) sink(bytes.subarray(sent), stream);
    };
    const pause = setTimeout(() => {
      for (const stream of ["stdout", "stderr"] as const) {
        const held = output.heldBack(stream) ?? EMPTY;
        if (held.length <= ahead[stream].length) continue;
        sendNew(held, stream);
        ahead[stream] = held;
      }
    }, PAUSE_MS);
    const unwatch = execution.watch(() => pause.refresh());
    output.onRedacted = (bytes, stream) => {
      sendNew(bytes, stream);
      ahead[stream] =
        commonLength(bytes, ahead[stream]) === bytes.length ? ahead[stream].subarray(bytes.length) : EMPTY;
    };
    return () => {
      clearTimeout(pause);
      unwatch();
      output.onRedacted = undefined;
    };
  });
}

function commonLength(a: Buffer, b: Buffer): number {
  let length = 0;
  while (length < b.length && a[length] === b[length]) length++;
  return length;
}

async function streamWith(
  execution: Execution,
  { emit, signal, callId }: Consumer,
  progress: Calls["streams"][string],
  subscribe: (sink: Sink) => Unsubscribe,
): Promise<void> {
  let inFlight = 0;
  let release: (() => void) | undefined;
  let lastTaken: Promise<void> | undefined;

  const sink: Sink = (chunk, stream) => {
    const { length } = chunk;
    inFlight += length;
    progress.sent += length;
    execution.journal.noteStream(callId, progress);
    if (inFlight > WINDOW_BYTES) release ??= execution.holdOutput();
    lastTaken = emit(bytesItem(chunk, stream)).then(() => {
      inFlight -= length;
      if (inFlight > WINDOW_BYTES / 2) return;
      release?.();
      release = undefined;
    });
  };
  execution.journal.noteStream(callId, progress);
  const unsubscribe = subscribe(sink);
  await waitUntil(execution, () => execution.ended, signal);
  unsubscribe();
  await lastTaken;
  execution.journal.noteStream(callId);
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
  { emit, signal, resumed }: Consumer,
  follow: boolean,
  start: number,
  read: (position: number) => { bytes: Buffer; position: number },
): Promise<void> {
  for (let position = resumed?.position ?? start; !signal.aborted; ) {
    const piece = read(position);
    const { size } = job.output.log;
    const advanced = piece.position !== position;
    position = piece.position;
    if (piece.bytes.length > 0) await emit({ ...bytesItem(piece.bytes), position });
    if (advanced) continue;
    if (!follow || job.ended) return;
    await waitUntil(job, () => job.ended || job.output.log.size !== size, signal);
  }
}

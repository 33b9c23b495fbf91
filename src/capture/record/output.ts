import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { StringDecoder } from "node:string_decoder";
import type { StreamName } from "../../process/backend.js";
import type { Redactor } from "../../secrets/redactor.js";
import type { Retention } from "../format.js";
import type { Journal } from "./journal.js";

export interface RawFrame {
  atMs: number;
  stream: StreamName;
  chunks: Buffer[];
}

/** Reads that follow each other this closely are one frame, so the number of frames does not grow with a flood. */
const FRAME_MS = 2;

/** Keeps redacted output up to a budget, and counts the rest. */
export class OutputRecorder {
  readonly frames: RawFrame[] = [];
  readonly #journal: Journal;
  readonly #redactors: Record<StreamName, Redactor>;
  readonly #budget: number;
  #observedBytes = 0;
  #droppedFrames = 0;

  constructor(journal: Journal, redactors: Record<StreamName, Redactor>, budget: number) {
    this.#journal = journal;
    this.#redactors = redactors;
    this.#budget = budget;
  }

  write(chunk: Buffer, stream: StreamName): void {
    this.#keep(this.#redactors[stream].pushBorrowed(chunk), stream);
  }

  /** Takes what the redactors still hold back. */
  end(): void {
    for (const stream of ["stdout", "stderr"] as const) this.#keep(this.#redactors[stream].flush(), stream);
  }

  retention(retainedFrames: number): Retention {
    return {
      observedFrames: retainedFrames + this.#droppedFrames,
      retainedFrames,
      observedBytes: this.#observedBytes,
      retainedBytes: Math.min(this.#observedBytes, this.#budget),
      truncated: this.#observedBytes > this.#budget,
    };
  }

  #keep(bytes: Buffer, stream: StreamName): void {
    if (bytes.length === 0) return;
    const room = this.#budget - this.#observedBytes;
    this.#observedBytes += bytes.length;
    if (room <= 0) {
      this.#droppedFrames++;
      return;
    }
    const kept = Buffer.from(bytes.subarray(0, room));
    const last = this.frames.at(-1);
    const continues =
      last?.stream === stream &&
      this.#journal.entries.at(-1)?.kind === "frame" &&
      this.#journal.now() - last.atMs < FRAME_MS;
    if (continues) last.chunks.push(kept);
    else
      this.frames.push({
        atMs: this.#journal.note({ kind: "frame", index: this.frames.length }),
        stream,
        chunks: [kept],
      });
  }
}

/** The text of each frame of one stream. A character that spans a border goes to the later frame. */
export function decodeFrames(frames: readonly RawFrame[]): string[] {
  const decoder = new StringDecoder();
  return frames.map(({ chunks }, index) =>
    decoder[index === frames.length - 1 ? "end" : "write"](Buffer.concat(chunks)),
  );
}

/** Decoding makes all invalid bytes look alike, and this tells them apart. Pids and ports are ASCII, so they stay out. */
export function binaryDigest(frames: readonly RawFrame[]): string | undefined {
  const bytes = Buffer.concat(frames.flatMap(({ chunks }) => chunks));
  if (isUtf8(bytes)) return undefined;
  let length = 0;
  for (const byte of bytes) if (byte >= 0x80) bytes[length++] = byte;
  return createHash("sha256").update(bytes.subarray(0, length)).digest("hex");
}

import { HawserError, messageOf } from "./errors.js";
import { formatBytes, KIB, LIMITS } from "./limits.js";

const HEADER_BYTES = 4;
const LONG_TEXT_CHARS = 64 * KIB;

/** JSON never holds this character unescaped, and no name of a parameter or a variable holds it at all. */
const NUL = "\0";

/** What stands in the JSON for a value that follows it. */
interface Reference {
  [NUL]: [kind: "text" | "bytes", start: number, end: number];
}

/**
 * A frame is a four-byte big-endian length, and then that many bytes: JSON, and after a NUL its attachments, if any.
 * Buffers and long texts are attached as they are, because escaping would cost time and up to six times the room.
 */
export function encodeFrame(message: unknown, limit: number = LIMITS.frameBytes): Buffer {
  const attachments: Buffer[] = [];
  const json = hasAttachments(message) ? JSON.stringify(detach(message, attachments)) + NUL : JSON.stringify(message);
  const length = Buffer.byteLength(json) + lengthOf(attachments);
  checkLength(length, limit);
  const frame = Buffer.allocUnsafe(HEADER_BYTES + length);
  frame.writeUInt32BE(length);
  let at = HEADER_BYTES + frame.write(json, HEADER_BYTES);
  for (const attachment of attachments) at += attachment.copy(frame, at);
  return frame;
}

/** Turns a byte stream, split anywhere, back into messages. After an error the stream cannot be read on. */
export class FrameReader {
  readonly #limit: number;
  /** The start of a frame, in room for all of it, or for its header while that is not whole. */
  #partial: Buffer | undefined;
  #filled = 0;

  constructor(limit: number = LIMITS.frameBytes) {
    this.#limit = limit;
  }

  /** The messages that this chunk completes. The reader keeps the chunk, so do not reuse it. */
  push(chunk: Buffer): unknown[] {
    const messages: unknown[] = [];
    for (let rest = chunk; rest.length > 0; ) {
      const size = this.#partial?.length ?? this.#sizeOf(rest);
      if (!this.#partial && rest.length >= size) {
        messages.push(decode(rest.subarray(HEADER_BYTES, size)));
        rest = rest.subarray(size);
        continue;
      }
      // Each piece is copied as it comes, since joining a large frame at its end would hold up other calls.
      const frame = this.#partial ?? Buffer.allocUnsafe(size);
      const count = rest.copy(frame, this.#filled);
      rest = rest.subarray(count);
      this.#filled += count;
      this.#partial = frame;
      if (this.#filled < size) break;
      if (this.#sizeOf(frame) > size) this.#partial = grown(frame, this.#sizeOf(frame));
      else {
        [this.#partial, this.#filled] = [undefined, 0];
        messages.push(decode(frame.subarray(HEADER_BYTES)));
      }
    }
    return messages;
  }

  /** How many bytes the frame that begins with these is known to have. */
  #sizeOf(start: Buffer): number {
    if (start.length < HEADER_BYTES) return HEADER_BYTES;
    const length = start.readUInt32BE();
    checkLength(length, this.#limit);
    return HEADER_BYTES + length;
  }
}

function grown(start: Buffer, size: number): Buffer {
  const larger = Buffer.allocUnsafe(size);
  start.copy(larger);
  return larger;
}

function checkLength(length: number, limit: number): void {
  if (length > limit) {
    throw new HawserError(
      "limit_exceeded",
      `A frame of ${length} bytes is over the limit of ${limit} bytes (${formatBytes(limit)}).`,
    );
  }
}

function isAttached(value: unknown): value is Buffer | string {
  return typeof value === "string" ? value.length >= LONG_TEXT_CHARS : Buffer.isBuffer(value);
}

function hasAttachments(value: unknown): boolean {
  return isAttached(value) || (typeof value === "object" && Object.values(value ?? {}).some(hasAttachments));
}

/** A copy with a reference in place of each value that it adds to `attachments`. */
function detach(value: unknown, attachments: Buffer[]): unknown {
  if (isAttached(value)) {
    const start = lengthOf(attachments);
    const bytes = typeof value === "string" ? Buffer.from(value) : value;
    attachments.push(bytes);
    return { [NUL]: [bytes === value ? "bytes" : "text", start, start + bytes.length] } satisfies Reference;
  }
  if (!hasAttachments(value)) return value;
  if (Array.isArray(value)) return value.map((element) => detach(element, attachments));
  return Object.fromEntries(Object.entries(value as object).map(([key, field]) => [key, detach(field, attachments)]));
}

function lengthOf(buffers: Buffer[]): number {
  return buffers.reduce((sum, { length }) => sum + length, 0);
}

function decode(body: Buffer): unknown {
  const jsonEnd = body.indexOf(NUL);
  if (jsonEnd < 0) return parse(body.toString());
  const attached = body.subarray(jsonEnd + 1);
  return parse(body.toString("utf8", 0, jsonEnd), (_, value) => {
    const [kind, start, end] = (value as Partial<Reference> | null)?.[NUL] ?? [];
    if (kind === "text") return attached.toString("utf8", start, end);
    return kind === "bytes" ? attached.subarray(start, end) : value;
  });
}

function parse(json: string, revive?: (key: string, value: unknown) => unknown): unknown {
  try {
    return JSON.parse(json, revive);
  } catch (cause) {
    throw new HawserError("protocol_error", `A frame is not JSON: ${messageOf(cause)}`, { cause });
  }
}

import { HawserError, messageOf } from "./errors.js";
import { formatBytes, LIMITS } from "./limits.js";

const HEADER_BYTES = 4;

/** JSON never holds this character unescaped. */
const BEFORE_BYTES = "\0";

/**
 * A frame is a four-byte big-endian length, and then that many bytes of JSON.
 * A message's `bytes`, if that is a buffer, follows the JSON as it is, which spares a flood of output any encoding.
 */
export function encodeFrame(message: unknown, limit: number = LIMITS.frameBytes): Buffer {
  const bytes = (message as { bytes?: unknown } | null)?.bytes;
  const raw = Buffer.isBuffer(bytes) ? bytes : undefined;
  const json = raw
    ? JSON.stringify({ ...(message as object), bytes: undefined }) + BEFORE_BYTES
    : JSON.stringify(message);
  const length = Buffer.byteLength(json) + (raw?.length ?? 0);
  checkLength(length, limit);
  const frame = Buffer.allocUnsafe(HEADER_BYTES + length);
  frame.writeUInt32BE(length);
  frame.write(json, HEADER_BYTES);
  raw?.copy(frame, frame.length - raw.length);
  return frame;
}

/** Turns a byte stream, split anywhere, back into messages. After an error the stream cannot be read on. */
export class FrameReader {
  readonly #limit: number;
  #chunks: Buffer[] = [];
  #buffered = 0;
  /** Chunks are joined only once this many bytes are here, which keeps reading linear. */
  #needed = HEADER_BYTES;

  constructor(limit: number = LIMITS.frameBytes) {
    this.#limit = limit;
  }

  /** The messages that this chunk completes. The reader keeps the chunk, so do not reuse it. */
  push(chunk: Buffer): unknown[] {
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
    if (this.#buffered < this.#needed) return [];

    const messages: unknown[] = [];
    let rest = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    this.#needed = HEADER_BYTES;
    while (rest.length >= HEADER_BYTES) {
      const length = rest.readUInt32BE();
      checkLength(length, this.#limit);
      const end = HEADER_BYTES + length;
      if (rest.length < end) {
        this.#needed = end;
        break;
      }
      messages.push(decode(rest.subarray(HEADER_BYTES, end)));
      rest = rest.subarray(end);
    }
    this.#chunks = rest.length > 0 ? [rest] : [];
    this.#buffered = rest.length;
    return messages;
  }
}

function checkLength(length: number, limit: number): void {
  if (length > limit) {
    throw new HawserError(
      "limit_exceeded",
      `A frame of ${length} bytes is over the limit of ${limit} bytes (${formatBytes(limit)}).`,
    );
  }
}

function decode(body: Buffer): unknown {
  const end = body.indexOf(BEFORE_BYTES);
  if (end < 0) return parse(body.toString());
  return { ...(parse(body.toString("utf8", 0, end)) as object), bytes: body.subarray(end + 1) };
}

function parse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch (cause) {
    throw new HawserError("protocol_error", `A frame is not JSON: ${messageOf(cause)}`, { cause });
  }
}

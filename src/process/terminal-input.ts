import { KIB } from "../protocol/limits.js";
import { until } from "./backoff.js";
import { type Input, type NonBlockingWriter, writeAll } from "./input.js";

export interface TerminalMode {
  echo: boolean;
  cooked: boolean;
  endOfFile: number;
}

export interface TerminalDevice extends NonBlockingWriter {
  readonly open: boolean;
  mode(): TerminalMode | undefined;
  /** Whether input is there for the program to read. False where that cannot be told. */
  hasUnread(): boolean;
  resize(cols: number, rows: number): void;
  /** The first process has ended: no more input is taken. */
  close(): void;
}

export const CONTROL_D = 4;

/** A cooked terminal drops what is past 4,095 bytes of a line on Linux, and past 1,023 on macOS. */
const LONGEST_LINE = process.platform === "linux" ? 4000 : 1000;

/** More than a terminal takes at once, so that other calls are answered while a large input is gone through. */
const BATCH_BYTES = 128 * KIB;

const endsLine = (byte: number | undefined): boolean => byte === 0x0a || byte === 0x0d || byte === CONTROL_D;

/** Types into a terminal, so that even a cooked one passes on every byte of a long line. */
export class TerminalInput implements Input {
  readonly #device: TerminalDevice;
  /** How much of an unfinished line the terminal may be holding. */
  #column = 0;

  constructor(device: TerminalDevice) {
    this.#device = device;
  }

  get open(): boolean {
    return this.#device.open;
  }

  async send(data: Buffer): Promise<boolean> {
    let start = 0;
    let lineStart = 0;
    for (let at = 0; at < data.length; at++) {
      if (endsLine(data[at])) {
        this.#column = 0;
        lineStart = at + 1;
        if (lineStart - start < BATCH_BYTES) continue;
        if (!(await writeAll(this.#device, data.subarray(start, lineStart)))) return false;
        start = lineStart;
      } else if (++this.#column > LONGEST_LINE) {
        if (lineStart > start && !(await writeAll(this.#device, data.subarray(start, lineStart)))) return false;
        if (!(await this.#handOver(data.subarray(lineStart, at + 1)))) return false;
        this.#column = 0;
        start = lineStart = at + 1;
      }
    }
    return writeAll(this.#device, data.subarray(start));
  }

  /** After an unfinished line, the first end-of-file character only hands that line over. */
  end(): Promise<boolean> {
    const mode = this.#device.mode();
    const count = mode?.cooked && this.#column > 0 ? 2 : 1;
    this.#column = 0;
    return writeAll(this.#device, Buffer.alloc(count, mode?.endOfFile ?? CONTROL_D));
  }

  close(): void {
    this.#device.close();
  }

  /** After part of a line, the end-of-file character passes that part to the reader and is itself dropped. */
  async #handOver(piece: Buffer): Promise<boolean> {
    // What the program has yet to read may make it change the mode.
    if (this.#device.hasUnread()) await until(() => !this.#device.hasUnread());
    const mode = this.#device.mode();
    return writeAll(this.#device, mode?.cooked ? Buffer.concat([piece, Buffer.of(mode.endOfFile)]) : piece);
  }
}

// Passes a command's output on to its host, within what the host would show its model.
//
// A shim cannot tell a background server, which has to be heard at once, from a foreground build, whose end matters
// most. So the first part passes as it comes. What follows is held for a moment, in case the output outgrows the budget,
// and passes whole if it does not. Once it has, `Highlights` passes on a little, and the exit brings a digest.
import { KIB } from "../protocol/limits.js";
import type { Cut } from "../setup/host.js";
import { countNewlines, LF } from "../text/bytes.js";
import type { Highlights } from "./highlights.js";

export type Stream = "stdout" | "stderr";

export interface Outlet {
  write(stream: Stream, bytes: Buffer): void;
  /** The line that announces that not all of the output follows. */
  announcement(): string;
}

export interface Digest {
  output: string;
  /** Source code or a listing, and no log: a reader wants all of it. */
  isDocument: boolean;
}

interface Piece {
  stream: Stream;
  bytes: Buffer;
}

const LIVE_BYTES = 2 * KIB;
const LINE_BYTES = 256;
/** Output that is not passed on is only sampled, so no more than this is kept of it. */
const MAX_HELD_BYTES = 256 * KIB;
/** For Hawser's own lines after a digest. */
const FOOTER = { bytes: 600, lines: 20 };
/** Where earlier output has used the budget up, the digest still gets this share. Every host keeps that much of the end. */
const DIGEST_SHARE = 0.4;

/** Held output is dealt with after a silence, or else at an age. */
const HOLD = {
  brief: { quietMs: 400, ageMs: 2000 },
  /** The second half of the budget is what a digest would need, so it is spent late. */
  long: { quietMs: 3000, ageMs: 30_000 },
};

const ENTER_FULL_SCREEN = "\x1b[?1049h";
const LEAVE_FULL_SCREEN = "\x1b[?1049l";

/** The first use of `performance` would cost every command a millisecond. */
function uptimeMs(): number {
  return process.uptime() * 1000;
}

export class BudgetedOutput {
  readonly #cut: Cut;
  readonly #outlet: Outlet;
  /** The width of the terminal, if there is one. */
  readonly #columns: number | undefined;
  #held: Piece[] = [];
  #heldBytes = 0;
  #heldSince = 0;
  #lastOutputAt = 0;
  /** The line of the log in which the next byte falls. */
  #line = 1;
  /** The first line that was not shown whole and in its place. */
  #firstUnshownLine = 1;
  /** Since the start, or the latest typed input. */
  #came = { bytes: 0, lines: 0 };
  #shown = { bytes: 0, lines: 0 };
  #midLine = false;
  #fullScreen = false;
  #highlights: Promise<Highlights> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #finished = false;

  constructor(cut: Cut, outlet: Outlet, columns?: number) {
    this.#cut = cut;
    this.#outlet = outlet;
    this.#columns = columns;
  }

  push(stream: Stream, bytes: Buffer): void {
    const lines = countNewlines(bytes);
    this.#line += lines;
    this.#came.bytes += bytes.length;
    this.#came.lines += lines;
    this.#lastOutputAt = uptimeMs();
    if (this.#held.length === 0) this.#heldSince = this.#lastOutputAt;
    this.#held.push({ stream, bytes });
    this.#heldBytes += bytes.length;

    if (this.#columns && this.#drawsScreen(bytes)) this.#beginExchange();
    else if (this.#came.bytes <= LIVE_BYTES && this.#fits()) this.#release();
    else {
      this.#completeLine();
      while (this.#heldBytes > MAX_HELD_BYTES && this.#held.length > 1) {
        this.#heldBytes -= this.#held.shift()?.bytes.length ?? 0;
      }
      this.#timer ??= setTimeout(() => this.#look(), HOLD.brief.quietMs);
    }
  }

  /** The response to typed input is a new result for the model, with a budget of its own. */
  typed(): void {
    if (!this.#fits()) this.#held = [];
    this.#beginExchange();
  }

  /** Shows at once what has come so far, as before the host kills this process. */
  async flush(): Promise<void> {
    if (this.#fits()) this.#release();
    else await this.#sample("last");
  }

  /** Shows what is left, and resolves with whether that was a digest. */
  async finish(succeeded: boolean, digest: (fromLine: number, bytes: number) => Promise<Digest>): Promise<boolean> {
    this.#finished = true;
    clearTimeout(this.#timer);
    if (this.#fits()) {
      this.#release();
      return false;
    }
    const { bytes, lines = Infinity, successBytes = 0 } = this.#cut;
    const left = (limit: number, used: number): number => Math.max(limit - used, limit * DIGEST_SHARE);
    const maxLines = left(lines, this.#shown.lines + FOOTER.lines);
    let room = left(bytes, this.#shown.bytes + FOOTER.bytes);
    for (;;) {
      const { output, isDocument } = await digest(this.#firstUnshownLine, Math.floor(room));
      if (isDocument && succeeded && !this.#highlights && this.#came.bytes <= successBytes) {
        this.#release();
        return false;
      }
      const text = Buffer.from(output);
      const excess = countNewlines(text) / maxLines;
      if (excess <= 1) {
        this.say("stdout", output);
        return true;
      }
      room = (0.9 * text.length) / excess;
    }
  }

  /** Writes lines that are not the command's own bytes. */
  say(stream: Stream, text: string): void {
    if (text === "") return;
    const lines = this.#midLine ? `\n${text}` : text;
    this.#write({ stream, bytes: Buffer.from(this.#columns ? lines.replaceAll("\n", "\r\n") : lines) });
  }

  #fits(): boolean {
    const { bytes, lines = Infinity } = this.#cut;
    return this.#came.bytes <= bytes && this.#came.lines <= lines;
  }

  #look(): void {
    this.#timer = undefined;
    const now = uptimeMs();
    const { quietMs, ageMs } = this.#fits() && this.#came.bytes > this.#cut.bytes / 2 ? HOLD.long : HOLD.brief;
    const quiet = now - this.#lastOutputAt >= quietMs;
    const wait = quiet ? 0 : Math.min(this.#lastOutputAt + quietMs, this.#heldSince + ageMs) - now;
    if (wait > 0) this.#timer = setTimeout(() => this.#look(), Math.min(wait, HOLD.brief.quietMs));
    else if (this.#fits()) this.#release();
    else void this.#sample(quiet ? "quiet" : "busy");
  }

  async #sample(moment: "busy" | "quiet" | "last"): Promise<void> {
    this.#highlights ??= import("./highlights.js").then(
      ({ Highlights }) =>
        new Highlights(this.#cut.bytes, this.#firstUnshownLine, this.#columns, this.#outlet.announcement()),
    );
    const highlights = await this.#highlights;
    if (this.#finished || this.#fits()) return;
    const bytes = Buffer.concat(this.#take().map((piece) => piece.bytes));
    this.say("stdout", highlights.pick(bytes, this.#line - countNewlines(bytes), moment));
    if (highlights.owesProgress) this.#timer ??= setTimeout(() => this.#look(), HOLD.brief.ageMs);
  }

  /** A full-screen program's output cannot be thinned out. */
  #drawsScreen(bytes: Buffer): boolean {
    const was = this.#fullScreen;
    const [entered, left] = [bytes.lastIndexOf(ENTER_FULL_SCREEN), bytes.lastIndexOf(LEAVE_FULL_SCREEN)];
    if (entered !== left) this.#fullScreen = entered > left;
    return was || entered >= 0;
  }

  /** A line that broke off where a read happened to end would pass for a whole one. */
  #completeLine(): void {
    const [first] = this.#held;
    const length = (first?.bytes.subarray(0, LINE_BYTES).indexOf(LF) ?? -1) + 1;
    if (!first || !this.#midLine || length === 0) return;
    this.#write({ ...first, bytes: first.bytes.subarray(0, length) });
    first.bytes = first.bytes.subarray(length);
    this.#heldBytes -= length;
    this.#firstUnshownLine++;
  }

  #beginExchange(): void {
    this.#release();
    this.#came = { bytes: 0, lines: 0 };
    this.#shown = { bytes: 0, lines: 0 };
    this.#highlights = undefined;
  }

  #release(): void {
    for (const piece of this.#take()) this.#write(piece);
    this.#firstUnshownLine = this.#line;
  }

  #take(): Piece[] {
    this.#heldBytes = 0;
    return this.#held.splice(0);
  }

  #write({ stream, bytes }: Piece): void {
    if (bytes.length === 0) return;
    this.#shown.bytes += bytes.length;
    this.#shown.lines += countNewlines(bytes);
    this.#midLine = bytes.at(-1) !== LF;
    this.#outlet.write(stream, bytes);
  }
}

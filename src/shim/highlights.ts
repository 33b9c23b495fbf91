import { FailureJudge } from "../log/digest/judge.js";
import { gapMarker } from "../log/digest/page.js";
import { KIB } from "../protocol/limits.js";
import { withFinalNewline } from "../protocol/text.js";
import { lastBytes, sizeOf } from "../text/budget.js";
import { EMPTY, LF } from "../text/bytes.js";
import { cleanLines } from "../text/clean.js";
import type { Line } from "../text/transcript.js";

const MAX_BURST_BYTES = 4 * KIB;
/** No host waits longer than this for a command in the foreground. Until then, half of the budget has to last. */
const FOREGROUND_MS = 600_000;
const BACKGROUND_BYTES_PER_MS = 0.25;
/** Gemini CLI ends a command after five silent minutes. */
const MAX_PROGRESS_GAP_MS = 30_000;
const LATEST_LINES = 3;
const LATEST_LINE_BYTES = 200;
const MARKER_BYTES = 40;

/**
 * What is passed on of a running command's output once that is over the budget: all of it while there is little, else
 * new failures, and the latest lines. An allowance that refills with time bounds it, and half of that is kept for failures.
 */
export class Highlights {
  readonly #judge = new FailureJudge();
  readonly #budget: number;
  readonly #burst: number;
  readonly #columns: number | undefined;
  readonly #startedAt = performance.now();
  #announcement: string;
  #allowance: number;
  #refilledAt = this.#startedAt;
  #progressAt = this.#startedAt;
  #progressGapMs = 2000;
  /** The line after the last that was shown. */
  #nextLine: number;
  #latest: Line[] = [];
  /** A line that is still being written, and its number. */
  #unfinished = { bytes: EMPTY, line: 0 };

  constructor(budget: number, fromLine: number, columns: number | undefined, announcement: string) {
    this.#budget = budget;
    this.#allowance = this.#burst = Math.min(budget / 4, MAX_BURST_BYTES);
    this.#nextLine = fromLine;
    this.#columns = columns;
    this.#announcement = announcement;
  }

  /** Whether the latest line has yet to be shown. Call `pick` again in a while, with or without new output. */
  get owesProgress(): boolean {
    return this.#latest.length > 0;
  }

  /** The text to show for new output that starts in `line`. It need not follow on from the last. */
  pick(bytes: Buffer, line: number, moment: "busy" | "quiet" | "last"): string {
    const now = performance.now();
    this.#refill(now);
    const lines = this.#linesOf(bytes, line, moment !== "busy");
    const failures = [...this.#judge.push(lines), ...(moment === "busy" ? [] : this.#judge.flush())];
    if (lines.length > 0) this.#latest = latestOf(lines);

    const chosen = new Map<number, Line>();
    const choose = (more: Line[], reserve: number): boolean => {
      const cost = sizeOf(more) + (more[0]?.line === this.#nextLine ? 0 : MARKER_BYTES);
      if (more.length === 0 || cost > this.#allowance - reserve) return false;
      this.#allowance -= cost;
      for (const each of more) if (!chosen.has(each.line)) chosen.set(each.line, each);
      return true;
    };
    const reserve = this.#burst / 2;
    let current = choose(lines, reserve);
    if (!current) {
      for (const failure of failures) choose(failure.lines, 0) || choose(failure.lines.slice(0, LATEST_LINES), 0);
      current = moment !== "busy" && choose(this.#latest, moment === "last" ? -Infinity : reserve);
    }
    const last = this.#latest.at(-1);
    if (last && !current && now >= this.#progressAt) {
      if (!chosen.has(last.line)) chosen.set(last.line, last);
      this.#progressAt = now + this.#progressGapMs;
      this.#progressGapMs = Math.min(2 * this.#progressGapMs, MAX_PROGRESS_GAP_MS);
      current = true;
    }
    if (current) this.#latest = [];
    return this.#render([...chosen.values()].sort((a, b) => a.line - b.line));
  }

  #refill(now: number): void {
    const rate = now - this.#startedAt > FOREGROUND_MS ? BACKGROUND_BYTES_PER_MS : this.#budget / 4 / FOREGROUND_MS;
    this.#allowance = Math.min(this.#burst, this.#allowance + (now - this.#refilledAt) * rate);
    this.#refilledAt = now;
  }

  #linesOf(added: Buffer, line: number, paused: boolean): Line[] {
    const bytes = this.#unfinished.line === line ? Buffer.concat([this.#unfinished.bytes, added]) : added;
    // With no line break at all, it is a progress bar or a row of dots, and is a sign of life as it stands.
    const end = paused ? bytes.length : bytes.lastIndexOf(LF) + 1 || bytes.length;
    const { lines } = cleanLines(bytes.subarray(0, end), { line, alternate: false, columns: this.#columns });
    this.#unfinished = { bytes: bytes.subarray(end), line: (lines.at(-1)?.line ?? 0) + 1 };
    return lines;
  }

  #render(lines: Line[]): string {
    let text = "";
    for (const line of lines) {
      if (line.line > this.#nextLine) text += gapMarker(this.#nextLine, line.line - 1);
      text += withFinalNewline(line.text);
      this.#nextLine = Math.max(this.#nextLine, line.line + 1);
    }
    if (text === "") return "";
    const announcement = this.#announcement;
    this.#announcement = "";
    return announcement + text;
  }
}

function latestOf(lines: Line[]): Line[] {
  const end = lines.findLastIndex(({ text }) => text.trim() !== "") + 1 || lines.length;
  return lines
    .slice(Math.max(0, end - LATEST_LINES), end)
    .map(({ line, text }) => ({ line, text: lastBytes(text, LATEST_LINE_BYTES) }));
}

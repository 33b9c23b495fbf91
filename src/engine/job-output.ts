import { JobLog } from "../log/job-log.js";
import type { Watch } from "../log/watch.js";
import type { Io, StreamName } from "../process/backend.js";
import { messageOf } from "../protocol/errors.js";
import { MIB } from "../protocol/limits.js";
import type { Screen } from "../protocol/results.js";
import { atOnce, type Steps } from "../protocol/slices.js";
import { screenText } from "../protocol/text.js";
import { GapMask } from "../secrets/gap.js";
import { createRedactor, type Redactor } from "../secrets/redactor.js";
import { Emulator } from "../terminal/emulator.js";
import { type Frame, screenOf } from "../terminal/frame.js";
import type { Pattern } from "../text/pattern.js";
import type { Checkpoint } from "./journal.js";
import { type Plan, redactorOf } from "./plan.js";

const STREAMS = ["stdout", "stderr"] as const;

/** How much of a stored log is played again to draw its last screen. */
const REPLAY_BYTES = 4 * MIB;
const TO_ALTERNATE_SCREEN = Buffer.from("\x1b[?1049h");

export interface LogOptions {
  /** A prefix of file names. With none, the log stays in memory. */
  path?: string;
  limitBytes: number;
  /** Stdout and stderr each get a log of their own too. */
  perStream?: boolean;
}

interface Size {
  cols: number;
  rows: number;
}

interface Parts {
  openLog(suffix: string): JobLog;
  perStream: boolean | undefined;
  terminal: Size | undefined;
  redactor: Redactor;
  /** Separate streams need a redactor each, because a secret may be split by the other's output. */
  stderrRedactor?: Redactor;
  emulator?: Emulator;
}

/** Where a job's output goes and is read from: its logs, and its screen if it has a terminal. */
export class JobOutput {
  readonly log: JobLog;
  readonly streamLogs: Record<StreamName, JobLog> | undefined;
  readonly redactor: Redactor;
  /** Gets each stream's redacted bytes, where the plan has `streamsRedacted`. */
  onRedacted: ((bytes: Buffer, stream: StreamName) => void) | undefined;
  readonly #streamRedactors: Record<StreamName, Redactor> | undefined;
  #terminal: Size | undefined;
  #emulator: Emulator | undefined;
  /** Why the screen cannot be drawn any more. The log goes on all the same. */
  #screenFault: unknown;
  #gaps: Record<StreamName, GapMask> | undefined;

  private constructor({ openLog, perStream, terminal, redactor, stderrRedactor, emulator }: Parts) {
    this.redactor = redactor;
    this.#streamRedactors = stderrRedactor && { stdout: redactor, stderr: stderrRedactor };
    this.#terminal = terminal;
    this.#emulator = emulator;
    this.log = openLog("");
    this.log.columns = terminal?.cols;
    if (perStream) this.streamLogs = { stdout: openLog("-stdout"), stderr: openLog("-stderr") };
  }

  /** `reply` takes the terminal's answers to the program's queries. With `resumed`, call `resume` next. */
  static create(
    plan: Plan,
    { path, limitBytes, perStream }: LogOptions,
    reply: (bytes: Buffer) => void,
    resumed = false,
  ): JobOutput {
    const { io } = plan;
    const terminal = terminalOf(io);
    const redactor = redactorOf(plan);
    const perStreamRedaction = plan.streamsRedacted || (io.kind === "pipes" && io.streams === "separate");
    const stderrRedactor = perStreamRedaction ? redactorOf(plan) : undefined;
    const openLog = (suffix: string): JobLog => {
      const options = {
        redactor: stderrRedactor ? createRedactor({ redact: false }) : redactor,
        limitBytes,
      };
      return resumed && path ? JobLog.resume(path + suffix, options) : JobLog.create(path && path + suffix, options);
    };
    const emulator = terminal && new Emulator({ ...terminal, reply });
    return new JobOutput({ openLog, perStream, terminal, redactor, stderrRedactor, emulator });
  }

  /** What an earlier execution left, for reading. */
  static open(
    path: string | undefined,
    { terminal, separateStreams }: { terminal?: Size; separateStreams?: boolean },
  ): JobOutput {
    const openLog = (suffix: string): JobLog => JobLog.open(path && path + suffix);
    return new JobOutput({ openLog, perStream: separateStreams, terminal, redactor: createRedactor({}) });
  }

  static remove(path: string): void {
    for (const suffix of ["", "-stdout", "-stderr"]) JobLog.remove(path + suffix);
  }

  /** Nothing for a job on pipes. */
  get emulator(): Emulator | undefined {
    if (this.#screenFault) return undefined;
    return this.#emulator ?? (this.#terminal && atOnce(this.#replay(this.#terminal)));
  }

  /** A copy of the screen. Nothing for a job on pipes. */
  *snapshot(): Steps<Frame | undefined> {
    if (this.#screenFault) throw new Error(`The screen cannot be drawn: ${messageOf(this.#screenFault)}`);
    const emulator = this.#emulator ?? (this.#terminal && (yield* this.#replay(this.#terminal)));
    return emulator && (yield* emulator.snapshot());
  }

  /** What a full-screen program shows, if one is running. It says more than how that was drawn. */
  fullScreen(): Screen | undefined {
    const emulator = this.#emulator;
    return emulator?.alternate ? emulator.screen(this.redactor) : undefined;
  }

  /** Whether the pattern has matched what came after `position`: in clean text, or on a full screen. */
  watch(pattern: Pattern, position: number, echo?: string): () => Steps<boolean> {
    const text = this.log.watch(pattern, position, echo);
    return () => this.#matches(text, pattern, position);
  }

  addSecret(value: string, kind: string): void {
    this.redactor.addSecret(value, kind);
    this.#streamRedactors?.stderr.addSecret(value, kind);
  }

  get hasMasked(): boolean {
    return this.redactor.hasMasked || this.#streamRedactors?.stderr.hasMasked === true;
  }

  get storedBytes(): number {
    return this.#logs.reduce((sum, log) => sum + log.storedBytes, 0);
  }

  resize(cols: number, rows: number): void {
    this.emulator?.resize(cols, rows);
    this.#terminal &&= { cols, rows };
    this.log.columns = cols;
  }

  append(chunk: Buffer, stream: StreamName): void {
    const gap = this.#gaps?.[stream];
    this.#takeIn(gap && !gap.done ? gap.push(chunk) : chunk, stream);
  }

  get checkpoint(): Checkpoint {
    return { redactors: this.#redactors.map(({ state }) => state) };
  }

  /** Goes on where an earlier keeper stopped: at its checkpoint, or with none in the middle of a read. */
  resume(checkpoint: Checkpoint | undefined, redacts: boolean): void {
    for (const [index, redactor] of this.#redactors.entries()) {
      redactor.state = checkpoint?.redactors[index] ?? { ...redactor.state, hasMasked: true };
    }
    if (!checkpoint) this.log.noteIncomplete("its keeper died while it read some output, so there may be a gap");
    if (!checkpoint && redacts) this.#gaps = { stdout: new GapMask(), stderr: new GapMask() };
    this.#draw((emulator) => {
      const { tail, released } = this.redactor.state;
      atOnce(this.#playLog(emulator));
      emulator.write(Buffer.from(tail.slice(released), "latin1"));
    });
  }

  get #redactors(): Redactor[] {
    return Object.values(this.#streamRedactors ?? [this.redactor]);
  }

  #draw(work: (emulator: Emulator) => void): void {
    try {
      if (this.#emulator) work(this.#emulator);
    } catch (error) {
      this.#screenFault = error;
      this.#emulator = undefined;
    }
  }

  #takeIn(chunk: Buffer, stream: StreamName): void {
    this.#draw((emulator) => emulator.write(chunk));
    this.#write(this.#streamRedactors?.[stream].push(chunk) ?? chunk, stream);
  }

  /** What may be shown now of the end of a stream, which is held back in case it begins a secret. */
  heldBack(stream: StreamName): Buffer | undefined {
    return this.#streamRedactors?.[stream].preview();
  }

  /** Nothing more can complete a secret, so what was held back is written. */
  settle(): void {
    const gaps = this.#gaps;
    if (gaps) for (const stream of STREAMS) this.#takeIn(gaps[stream].flush(), stream);
    const redactors = this.#streamRedactors;
    if (redactors) for (const stream of STREAMS) this.#write(redactors[stream].flush(), stream);
    for (const log of this.#logs) log.settle();
  }

  close(): void {
    this.settle();
    for (const log of this.#logs) log.close();
    // An ended job stays in memory for a while. A large screen is drawn again from the log if it is asked for.
    if (this.#emulator?.isLarge) this.#emulator = undefined;
    this.#emulator?.shrink();
  }

  get #logs(): JobLog[] {
    return [this.log, ...Object.values(this.streamLogs ?? {})];
  }

  #write(bytes: Buffer, stream: StreamName): void {
    if (bytes.length === 0) return;
    this.log.append(bytes);
    this.onRedacted?.(bytes, stream);
    this.streamLogs?.[stream].append(bytes);
  }

  *#matches(text: Watch, pattern: Pattern, position: number): Steps<boolean> {
    if (yield* text.matches()) return true;
    const emulator = this.#emulator;
    if (!emulator?.alternate || this.log.size <= position) return false;
    const { redactor } = this;
    const screen = emulator.isLarge ? yield* screenOf(yield* emulator.snapshot(), redactor) : emulator.screen(redactor);
    return pattern.test(screenText(screen));
  }

  *#replay(size: Size): Steps<Emulator> {
    const emulator = new Emulator(size);
    yield* this.#playLog(emulator);
    this.#emulator ??= emulator;
    return this.#emulator;
  }

  *#playLog(emulator: Emulator): Steps<void> {
    const start = Math.max(0, this.log.size - REPLAY_BYTES);
    if (start > 0 && this.log.pointAt(this.log.raw(start, 0).position).alternate) emulator.write(TO_ALTERNATE_SCREEN);
    for (let position = start; ; ) {
      const piece = this.log.raw(position, REPLAY_BYTES / 16);
      if (piece.bytes.length === 0) break;
      yield* emulator.play(piece.bytes);
      position = piece.position;
    }
  }
}

export function terminalOf(io: Io): Size | undefined {
  return io.kind === "terminal" ? { cols: io.cols, rows: io.rows } : undefined;
}

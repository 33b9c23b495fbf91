import { JobLog } from "../log/job-log.js";
import type { StreamName } from "../process/backend.js";
import { MIB } from "../protocol/limits.js";
import { createRedactor, type Redactor } from "../secrets/redactor.js";
import type { StoredJob } from "../store/stored-job.js";
import { Emulator } from "../terminal/emulator.js";
import type { Pattern } from "../text/pattern.js";

const STREAMS = ["stdout", "stderr"] as const;

/** How much of a stored log is played again to draw its last screen. */
const REPLAY_BYTES = 4 * MIB;

export interface Recording {
  /** Each stream needs a redactor of its own, because a secret may be split by the other's output. */
  newRedactor(): Redactor;
  limitBytes: number;
  separate: boolean;
  /** Takes the terminal's answers to the program's queries. */
  reply(bytes: Buffer): void;
}

/** Where a job's output goes and is read from: its logs, and its screen if it has a terminal. */
export class JobOutput {
  readonly log: JobLog;
  readonly streamLogs: Record<StreamName, JobLog> | undefined;
  readonly redactor: Redactor;
  readonly #streamRedactors: Record<StreamName, Redactor> | undefined;
  readonly #record: StoredJob;
  #emulator: Emulator | undefined;

  /** With no `recording`, it reads what an earlier one left. */
  constructor(record: StoredJob, path: string, recording?: Recording) {
    this.#record = record;
    this.redactor = recording?.newRedactor() ?? createRedactor({});
    if (recording?.separate) this.#streamRedactors = { stdout: this.redactor, stderr: recording.newRedactor() };
    if (recording && record.terminal) this.#emulator = new Emulator({ ...record.terminal, reply: recording.reply });

    const logAt = (file: string): JobLog => {
      if (!recording) return JobLog.open(file);
      const redactor = recording.separate ? createRedactor({ redact: false }) : this.redactor;
      return JobLog.create(file, { redactor, limitBytes: recording.limitBytes });
    };
    this.log = logAt(path);
    this.log.columns = record.terminal?.cols;
    if (record.separateStreams) this.streamLogs = { stdout: logAt(`${path}-stdout`), stderr: logAt(`${path}-stderr`) };
  }

  static remove(path: string): void {
    for (const suffix of ["", "-stdout", "-stderr"]) JobLog.remove(path + suffix);
  }

  /** Nothing for a job on pipes. */
  get emulator(): Emulator | undefined {
    const { terminal } = this.#record;
    if (terminal && !this.#emulator) this.#emulator = this.#replay(new Emulator(terminal));
    return this.#emulator;
  }

  /** What a full-screen program shows, if one is running. It says more than how that was drawn. */
  fullScreen(): string | undefined {
    const emulator = this.#emulator;
    return emulator?.alternate ? `${emulator.screen(this.redactor).lines.join("\n").trimEnd()}\n` : undefined;
  }

  /** Whether the pattern has matched what came after `position`: in clean text, or on a full screen. */
  watch(pattern: Pattern, position: number, echo?: string): () => boolean {
    const text = this.log.watch(pattern, position, echo);
    return () => {
      const screen = this.log.size > position ? this.fullScreen() : undefined;
      return text.matched() || (screen !== undefined && pattern.test(screen));
    };
  }

  get storedBytes(): number {
    return this.#logs.reduce((sum, log) => sum + log.storedBytes, 0);
  }

  resize(cols: number, rows: number): void {
    this.emulator?.resize(cols, rows);
    this.log.columns = cols;
    this.#record.terminal = { cols, rows };
  }

  append(chunk: Buffer, stream: StreamName): void {
    this.#emulator?.write(chunk);
    this.#write(this.#streamRedactors?.[stream].push(chunk) ?? chunk, stream);
  }

  /** Nothing more can complete a secret, so what was held back is written. */
  settle(): void {
    const redactors = this.#streamRedactors;
    if (redactors) for (const stream of STREAMS) this.#write(redactors[stream].flush(), stream);
    for (const log of this.#logs) log.settle();
  }

  close(): void {
    this.settle();
    for (const log of this.#logs) log.close();
  }

  get #logs(): JobLog[] {
    return [this.log, ...Object.values(this.streamLogs ?? {})];
  }

  #write(bytes: Buffer, stream: StreamName): void {
    if (bytes.length === 0) return;
    this.log.append(bytes);
    this.streamLogs?.[stream].append(bytes);
  }

  #replay(emulator: Emulator): Emulator {
    for (let position = Math.max(0, this.log.size - REPLAY_BYTES); ; ) {
      const piece = this.log.raw(position, MIB);
      if (piece.bytes.length === 0) return emulator;
      emulator.write(piece.bytes);
      position = piece.position;
    }
  }
}

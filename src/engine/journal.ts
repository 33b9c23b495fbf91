// What another keeper needs in order to go on with an execution. It costs next to nothing until `persist` gives it two
// files in memory. From then on each entry is written before the act that it describes.
//
// `notes` is a header and then the rare events, a line of JSON each. `progress` is overwritten in place: the calls
// in its first page, where a write is atomic, and then a flag with the state of the output behind it.
import type { Exit } from "../process/backend.js";
import { readWhole, writeWhole } from "../process/held-values.js";
import type { RedactorState } from "../secrets/redactor.js";
import type { Stop } from "./outcome.js";

export type Note =
  | { exit: Exit }
  | { stop: Stop; graceSec?: number }
  | { signal: NodeJS.Signals; at: number }
  | { secret: string; kind: string }
  | { hiddenLine: string }
  | { inputEnded: true }
  | { timeoutLifted: true }
  | { published: [port: number, socket: string] };

export interface Calls {
  /** The latest calls that sent input or a signal. */
  ids: string[];
  /** Inputs that the kernel has not wholly taken. */
  pendingInputs: number;
  /** The calls that take the live bytes, by id. */
  streams: Record<string, { sent: number; redacted: boolean }>;
}

/** The state of the output between two reads. */
export interface Checkpoint {
  redactors: RedactorState[];
}

/** What an earlier keeper left of an execution. */
export interface Past {
  notes: Note[];
  calls: Calls;
  /** Nothing if that keeper died within a read, so that some output may be lost. */
  checkpoint: Checkpoint | undefined;
}

export interface JournalFiles {
  notes: number;
  progress: number;
}

const PAGE = 4096;
const READING = Buffer.from("r");
const SETTLED = Buffer.from("s");
/** With ids of 40 characters at most, these fit in the page. */
const REMEMBERED_CALLS = 32;
const REMEMBERED_STREAMS = 16;

export class Journal {
  readonly #notes: Note[];
  readonly #calls: Calls;
  readonly #checkpoint: () => Checkpoint;
  #files: (JournalFiles & { length: number; onFailure(): void }) | undefined;

  constructor(checkpoint: () => Checkpoint, past?: Past) {
    this.#checkpoint = checkpoint;
    this.#notes = [...(past?.notes ?? [])];
    this.#calls = { ids: past?.calls.ids ?? [], pendingInputs: 0, streams: {} };
  }

  static read<Header>(files: JournalFiles): { header: Header; past: Past } {
    // A last line with no end was never acted on.
    const [header, ...notes] = linesOf(readWhole(files.notes))
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    const progress = readWhole(files.progress);
    const valueAt = (start: number): never => JSON.parse(linesOf(progress.subarray(start))[0] ?? "") as never;
    const checkpoint = progress[PAGE] === SETTLED[0] ? valueAt(PAGE + 1) : undefined;
    return { header, past: { notes, calls: valueAt(0), checkpoint } };
  }

  /** Writes all so far into these empty files, and from now on each entry. After `onFailure` they are of no use. */
  persist(files: JournalFiles, header: unknown, onFailure: () => void): void {
    this.#files = { ...files, length: 0, onFailure };
    for (const entry of [header, ...this.#notes]) this.#append(entry);
    this.#saveCalls();
    this.reading(false);
  }

  stopPersisting(): void {
    this.#files = undefined;
  }

  note(note: Note): void {
    this.#notes.push(note);
    this.#append(note);
  }

  /** Whether this call has acted already, under an earlier keeper. */
  hasActed(callId: string | undefined): boolean {
    return callId !== undefined && this.#calls.ids.includes(callId);
  }

  /** Remembers a call that is about to act, and counts inputs as they begin and end. */
  noteCall(callId: string | undefined, pendingInputs = 0): void {
    const calls = this.#calls;
    calls.pendingInputs += pendingInputs;
    if (callId !== undefined && calls.ids.push(callId) > REMEMBERED_CALLS) calls.ids.shift();
    this.#saveCalls();
  }

  /** With no `stream`, that call's is over. */
  noteStream(callId: string | undefined, stream?: Calls["streams"][string]): void {
    const { streams } = this.#calls;
    if (callId === undefined) return;
    if (!stream) delete streams[callId];
    else if (callId in streams || Object.keys(streams).length < REMEMBERED_STREAMS) streams[callId] = stream;
    this.#saveCalls();
  }

  /** While it is active, output may be in this process's memory alone. */
  readonly reading = (active: boolean): void => {
    if (!this.#files) return;
    if (!active) this.#write("progress", lineOf(this.#checkpoint()), PAGE + 1);
    this.#write("progress", active ? READING : SETTLED, PAGE);
  };

  #saveCalls(): void {
    if (this.#files) this.#write("progress", lineOf(this.#calls), 0);
  }

  #append(entry: unknown): void {
    const files = this.#files;
    if (!files) return;
    const line = lineOf(entry);
    this.#write("notes", line, files.length);
    files.length += line.length;
  }

  #write(file: keyof JournalFiles, bytes: Buffer, position: number): void {
    const files = this.#files;
    try {
      if (files) writeWhole(files[file], bytes, position);
    } catch {
      this.stopPersisting();
      files?.onFailure();
    }
  }
}

function lineOf(value: unknown): Buffer {
  return Buffer.from(`${JSON.stringify(value)}\n`);
}

function linesOf(bytes: Buffer): string[] {
  return bytes.toString().split("\n");
}

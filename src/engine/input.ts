import type { Child } from "../process/backend.js";
import { HawserError } from "../protocol/errors.js";
import { formatBytes, KIB, LIMITS } from "../protocol/limits.js";
import type { Redactor } from "../secrets/redactor.js";
import { EMPTY } from "../text/bytes.js";
import type { Journal, Past } from "./journal.js";

const MAX_QUEUED_BYTES = 2 * LIMITS.inputBytes;
const MAX_QUEUED_REPLY_BYTES = 64 * KIB;
const MAX_PASSWORD_CHARS = 4096;

/** Enter, and C-d, which also hands a line to the program. */
const LINE_END = /[\r\n\x04]/;

/** Sends input to a program, and tells its redactor of what is typed at a password prompt. */
export class InputWriter {
  readonly #child: Child;
  readonly #redactor: Pick<Redactor, "addSecret">;
  readonly #journal: Journal;
  readonly #onSend: () => void;
  /** What the kernel has not taken yet. */
  #queuedBytes = 0;
  #queuedInputs = 0;
  #queuedReplyBytes = 0;
  #earlierInput = Promise.resolve(true);
  /** The unfinished line that is being typed with echo off. */
  #hiddenLine = "";

  constructor(child: Child, redactor: Pick<Redactor, "addSecret">, journal: Journal, onSend: () => void) {
    this.#child = child;
    this.#redactor = redactor;
    this.#journal = journal;
    this.#onSend = onSend;
  }

  /** The terminal takes a line, and does not echo it. */
  get isAtPasswordPrompt(): boolean {
    const mode = this.#child.terminalMode();
    return mode?.cooked === true && !mode.echo;
  }

  /** Masks this text in the output from now on. */
  addSecret(secret: string, kind: string): void {
    this.#journal.note({ secret, kind });
    this.#redactor.addSecret(secret, kind);
  }

  /** Takes in what an earlier keeper noted. */
  restore({ notes, calls }: Past): void {
    // An empty write waits behind what that keeper had spooled, and so stands for it.
    if (calls.pendingInputs > 0) {
      this.#begin(0);
      this.#earlierInput = this.#child.write(EMPTY).finally(() => this.#finish(0));
    }
    for (const note of notes) {
      if ("secret" in note) this.#redactor.addSecret(note.secret, note.kind);
      if ("hiddenLine" in note) this.#hiddenLine = note.hiddenLine;
      if ("inputEnded" in note) this.#child.endInput();
    }
  }

  /** Resolves as `send` does, for the input that an earlier keeper had begun to send. */
  get earlierInput(): Promise<boolean> {
    return this.#earlierInput;
  }

  /** Whether some input would be lost with this process. Only the first that a pipe has no room for is spooled. */
  get isOnlyInMemory(): boolean {
    return this.#queuedInputs > (this.#child.terminalMode() ? 0 : 1);
  }

  /** Queues input. Resolves once the kernel has it all, or with false if the program closed its input first. */
  send(bytes: Buffer, eof = false, callId?: string): Promise<boolean> {
    if (this.#queuedBytes + bytes.length > MAX_QUEUED_BYTES) {
      const message = `The job has not read its last ${formatBytes(this.#queuedBytes)} of input, so nothing was sent.`;
      throw new HawserError("limit_exceeded", message);
    }
    this.#notePasswords(bytes, eof);
    this.#onSend();
    this.#begin(bytes.length, callId);
    // A terminal's end of file is a key like any other, which must not be typed again.
    if (eof && !this.#child.terminalMode()) this.#journal.note({ inputEnded: true });
    const sent = bytes.length > 0 ? this.#child.write(bytes) : Promise.resolve(true);
    if (eof) this.#child.endInput();
    return sent.finally(() => this.#finish(bytes.length));
  }

  /** Sends the terminal's answers to queries. A program that has left very many unread gets no more until it reads. */
  reply(bytes: Buffer): void {
    if (this.#queuedReplyBytes > MAX_QUEUED_REPLY_BYTES) return;
    this.#queuedReplyBytes += bytes.length;
    void this.#child.write(bytes).finally(() => {
      this.#queuedReplyBytes -= bytes.length;
    });
  }

  #begin(length: number, callId?: string): void {
    this.#queuedBytes += length;
    this.#queuedInputs++;
    this.#journal.noteCall(callId, 1);
  }

  #finish(length: number): void {
    this.#queuedBytes -= length;
    this.#queuedInputs--;
    this.#journal.noteCall(undefined, -1);
  }

  #notePasswords(bytes: Buffer, eof: boolean): void {
    const atPasswordPrompt = this.isAtPasswordPrompt && bytes.length <= MAX_PASSWORD_CHARS;
    const lines = atPasswordPrompt ? `${this.#hiddenLine}${bytes}${eof ? "\n" : ""}`.split(LINE_END) : [];
    const hiddenLine = lines.pop()?.slice(-MAX_PASSWORD_CHARS) ?? "";
    // The program may get the line as typed or as corrected, depending on the terminal's editing keys.
    for (const password of lines.flatMap((line) => [line, corrected(line)])) {
      if (password !== "") this.addSecret(password, "password");
    }
    if (hiddenLine !== this.#hiddenLine) this.#journal.note({ hiddenLine });
    this.#hiddenLine = hiddenLine;
  }
}

/** What a cooked terminal leaves of a line after Backspace, C-w and C-u, or C-c, which discards it too. */
function corrected(line: string): string {
  let kept = "";
  for (const key of line) {
    if (key === "\x7f") kept = kept.replace(/.$/su, "");
    else if (key === "\x17") kept = kept.slice(0, kept.replace(/\W/g, " ").trimEnd().lastIndexOf(" ") + 1);
    else kept = key === "\x15" || key === "\x03" ? "" : kept + key;
  }
  return kept;
}

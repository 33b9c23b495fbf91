import type { Child, ChildListener, Exit, InputWait, ProcessTree, StreamName } from "./backend.js";
import { type Input, InputQueue } from "./input.js";
import type { Output } from "./output.js";
import { GUESS_QUIET_MS } from "./prompt.js";
import type { TerminalDevice } from "./terminal-input.js";

/** Our ends of a child's standard streams. */
export interface Streams {
  /** Stdout, then stderr if it is separate. */
  outputs: Output[];
  input?: Input;
  terminal?: TerminalDevice;
}

export interface Launched extends Streams {
  pid: number;
  tree: ProcessTree;
  inputWait(): InputWait;
}

/** The order of a child's input, output, exit and close, which is the same on every back end. */
export class RunningChild implements Child {
  readonly pid: number;
  readonly tree: ProcessTree;
  readonly #launched: Launched;
  readonly #listener: ChildListener;
  readonly #queue = new InputQueue();
  #inputEnded = false;
  #awaitingClose = false;

  constructor(launched: Launched, listener: ChildListener) {
    this.pid = launched.pid;
    this.tree = launched.tree;
    this.#launched = launched;
    this.#listener = listener;
    launched.outputs.forEach((output, index) => {
      const stream: StreamName = output.stream ?? (index === 0 ? "stdout" : "stderr");
      const { reading } = listener;
      output.sink = { data: (chunk) => listener.output(chunk, stream), reading, closed: () => this.#reportClose() };
    });
  }

  get stdinWritable(): boolean {
    return !this.#inputEnded && this.#launched.input?.open === true;
  }

  write(data: Buffer): Promise<boolean> {
    const { input } = this.#launched;
    return input && !this.#inputEnded ? this.#queue.add(() => input.send(data)) : Promise.resolve(false);
  }

  endInput(): void {
    const { input, terminal } = this.#launched;
    if (!input || this.#inputEnded) return;
    this.#inputEnded = !terminal;
    void this.#queue.add(() => input.end());
  }

  resize(cols: number, rows: number): void {
    this.#launched.terminal?.resize(cols, rows);
  }

  inputWait(): InputWait {
    if (!this.stdinWritable || this.#queue.busy) return "no";
    const wait = this.#launched.inputWait();
    // The silence from before the latest input must not pass for a new prompt.
    return wait === "unknown" && this.#queue.idleMs < GUESS_QUIET_MS ? "no" : wait;
  }

  terminalMode(): { echo: boolean; cooked: boolean } | undefined {
    const mode = this.#launched.terminal?.mode();
    return mode && { echo: mode.echo, cooked: mode.cooked };
  }

  drain(): void {
    for (const output of this.#launched.outputs) output.drain();
  }

  pause(): void {
    for (const output of this.#launched.outputs) output.setFlowing(false);
  }

  resume(): void {
    for (const output of this.#launched.outputs) output.setFlowing(true);
  }

  close(): void {
    this.#launched.input?.close();
    for (const output of this.#launched.outputs) output.close();
  }

  abandon(): void {
    for (const output of this.#launched.outputs) output.abandon();
    this.close();
  }

  /** For the back end: the first process has ended. */
  exited(exit: Exit): void {
    this.#listener.terminalLeft?.(this.terminalMode());
    this.#launched.input?.close();
    this.drain();
    this.#listener.exit(exit);
    this.#awaitingClose = true;
    this.#reportClose();
  }

  #reportClose(): void {
    if (!this.#awaitingClose || !this.#launched.outputs.every((output) => output.closed)) return;
    this.#awaitingClose = false;
    this.#listener.close?.();
  }
}

import { writeFileSync } from "node:fs";
import { shellArgv } from "../../process/shell.js";
import { shellQuote } from "../../protocol/quote.js";
import { pidInSandbox, readOrNothing } from "./kernel.js";

/** Enough to get past counts, file modes, HTTP statuses, 1000 and 1024. */
const SKIPPED_PIDS = 1100;
/** It follows the sandbox's own first process. */
const SHELL_PID = 2;

/**
 * The workspace sandbox counts pids from 1, and nothing tells process 3 from any other 3 in the output. Moving the count
 * needs a privilege, so a shell uses up the small pids before it starts the program. It notes the latest pid in a file
 * then, and again when the program has ended.
 */
export class PidNamespace {
  readonly file: string;
  #lastSkipped: number | undefined;

  constructor(file: string) {
    this.file = file;
    writeFileSync(file, "");
  }

  /** The shell outlives the signals that are meant for the program, and keeps its own remarks out of the output. */
  wrap(argv: readonly string[]): string[] {
    const script = `exec 3>&2 2>/dev/null
      hawser_note() { read -r _ _ _ _ hawser_pid </proc/loadavg; echo "$hawser_pid" >>${shellQuote(this.file)}; }
      /bin/sh -c 'n=0; while [ $n -lt ${SKIPPED_PIDS} ]; do (:); n=$((n + 1)); done' 2>&3 || exit
      trap : HUP INT QUIT TERM USR1 USR2
      hawser_note
      (exec "$@" 2>&3 3>&-)
      hawser_status=$?
      hawser_note
      exit $hawser_status`;
    return [...shellArgv(script), ...argv];
  }

  /** Whether the small pids are used up, so that the program is starting. */
  get isReady(): boolean {
    this.#lastSkipped ??= this.#notes()[0];
    return this.#lastSkipped !== undefined;
  }

  /** A process's pid as the program sees it. Nothing for one that belongs to the sandbox itself. */
  translate(pid: number): number | undefined {
    const inside = this.isReady ? pidInSandbox(pid) : undefined;
    return inside !== undefined && inside > SHELL_PID ? inside : undefined;
  }

  /** The first and the last pid of the run. If the shell was killed before its second note, the samples must do. */
  span(sampled: readonly number[]): [first: number, last: number] | undefined {
    if (!this.isReady) return undefined;
    const first = Number(this.#lastSkipped) + 1;
    return [first, this.#notes()[1] ?? sampled.at(-1) ?? first];
  }

  #notes(): number[] {
    return Array.from(readOrNothing(this.file).match(/^\d{1,7}$/gm) ?? [], Number);
  }
}

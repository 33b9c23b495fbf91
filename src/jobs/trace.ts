import { appendFileSync, renameSync, statSync } from "node:fs";
import { KIB } from "../protocol/limits.js";
import type { Transition } from "./job.js";

const FLUSH_MS = 250;
/** Past this the file becomes `trace.log.1`, in place of the one before. */
const FILE_BYTES = 256 * KIB;

/** A log of the transitions of jobs, for `doctor` and bug reports. It holds no command, output or path. */
export class Trace {
  readonly #path: string;
  #lines: [at: number, text: string][] = [];

  constructor(path: string) {
    this.#path = path;
  }

  /** Notes a transition that moved a job's phase or ownership. */
  transition({ job, change, before }: Transition): void {
    const { phase, ownership } = job.lifecycle;
    const begins = change.type === "recorded" || change.type === "restored";
    if (!begins && phase.name === before.phase.name && ownership === before.ownership) return;
    const { status, exitReason, exitCode } = job.state();
    const outcome = change.type === "ended" ? [status, exitReason, exitCode] : [];
    this.note([job.id, change.type, "->", phase.name, ownership, ...outcome].join(" ").trimEnd());
  }

  note(text: string): void {
    if (this.#lines.push([Date.now(), text]) === 1) setTimeout(() => this.flush(), FLUSH_MS).unref();
  }

  flush(): void {
    const lines = this.#lines.splice(0).map(([at, text]) => `${new Date(at).toISOString()} ${text}\n`);
    if (lines.length === 0) return;
    try {
      appendFileSync(this.#path, lines.join(""));
      if (statSync(this.#path).size > FILE_BYTES) renameSync(this.#path, `${this.#path}.1`);
    } catch {
      // A trace is never worth a failure.
    }
  }
}

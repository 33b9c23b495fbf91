import type { Listeners, ProcessInfo, ProcessTree } from "../process/backend.js";
import type { JobRecord, JobState, Leftover } from "../protocol/results.js";
import { hasEnded } from "../protocol/text.js";
import { FORMAT_VERSION } from "../store/format.js";
import type { StoredJob } from "../store/stored-job.js";
import { JobOutput } from "./job-output.js";
import type { Run } from "./run.js";

const MAX_LEFTOVERS_NAMED = 20;
const MAX_COMMAND_CHARS = 200;

/** A job in any state: running under this keeper, or read back from the store. */
export class Job {
  readonly record: StoredJob;
  readonly logPath: string;
  /** Only while it, or a leftover, runs under this keeper. */
  run: Run | undefined;
  /** Only while it may have processes. */
  tree: ProcessTree | undefined;
  /** Calls that will tell, or have told, a caller its id. */
  claims = 0;
  /** What was already listening when it started. */
  earlierListeners: Listeners | undefined;
  /** For each reader, the `activity` at which it was last shown a prompt. */
  readonly promptsShown = new Map<string, number>();
  /** Why the store lacks its latest state. */
  unsaved: string | undefined;
  #output: JobOutput | undefined;
  readonly #watchers = new Set<() => void>();

  constructor(record: StoredJob, logPath: string) {
    this.record = record;
    this.logPath = logPath;
  }

  get id(): string {
    return this.record.jobId;
  }

  get ended(): boolean {
    return hasEnded(this.record.state);
  }

  get output(): JobOutput {
    this.#output ??= new JobOutput(this.record, this.logPath);
    return this.#output;
  }

  /** The start of its command, on one line. */
  get title(): string {
    return abridge(this.record.command);
  }

  begin(run: Run): void {
    this.run = run;
    this.tree = run.child.tree;
    this.#output = run.output;
    this.record.pid = run.child.pid;
    this.record.state = { status: "running" };
  }

  /** Calls `watcher` after new output and at the end, until the returned function is called. */
  watch(watcher: () => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  changed(): void {
    for (const watcher of this.#watchers) watcher();
  }

  /** Ends every process of it. Resolves with those that would not end. */
  async kill(detail: string): Promise<ProcessInfo[]> {
    return (await (this.run?.stop({ reason: "manual-cancel", detail }) ?? this.tree?.terminate())) ?? [];
  }

  leftovers(): Leftover[] {
    return this.name(this.ended ? (this.tree?.members() ?? []) : []);
  }

  name(processes: ProcessInfo[]): Leftover[] {
    return processes
      .slice(0, MAX_LEFTOVERS_NAMED)
      .map(({ pid, command }) => ({ pid, command: abridge(this.output.redactor.text(command)) }));
  }

  state(): JobState & { detail?: string; endedAt?: number } {
    return { jobId: this.id, ...this.record.state };
  }

  publicRecord(): JobRecord {
    const { scope, command, cwd, generation, pid, key, shell, terminal, origin, createdAt, computer } = this.record;
    const facts = { scope, command, cwd, generation, pid, key, shell, terminal, origin, createdAt, computer };
    return { schemaVersion: FORMAT_VERSION, ...this.state(), ...facts };
  }
}

function abridge(command: string): string {
  const line = command.slice(0, MAX_COMMAND_CHARS).replace(/[\s\p{Cc}]+/gu, " ");
  return command.length > MAX_COMMAND_CHARS ? `${line.replace(/[\ud800-\udbff]$/, "")}…` : line.trim();
}

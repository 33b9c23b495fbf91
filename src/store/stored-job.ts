import type { ExitReason, JobRecord } from "../protocol/results.js";

export type Unfinished = { status: "starting" } | { status: "running" };

/** How a job ended. It is recorded once and never replaced. */
export type Outcome = { endedAt: number; detail?: string } & (
  | { status: "completed"; exitReason: "exit"; exitCode: number }
  | { status: "failed"; exitReason: Exclude<ExitReason, "exit">; exitCode?: number; signal?: string }
  | { status: "unknown" }
);

/** A job as the store holds it. Its command is redacted, and it has neither environment nor input. */
export interface StoredJob
  extends Pick<
    JobRecord,
    "jobId" | "scope" | "command" | "cwd" | "generation" | "pid" | "key" | "shell" | "terminal" | "origin" | "createdAt"
  > {
  state: Unfinished | Outcome;
  /** What every process of the job carries, by which a later keeper finds them. */
  mark: number;
  /** A hash of what was asked, to tell a repeat of a key from a conflict. */
  fingerprint?: string;
  /** The reader that started it, to whom its ending is announced. */
  reader: string;
  /** How far each reader has polled the log. */
  positions: Record<string, number>;
  notify: "never" | "unless-quiet-success" | "always";
  /** A call left it running, so its ending is still to be told. */
  handedBack?: boolean;
  /** Stdout and stderr each have a log of their own too. */
  separateStreams?: boolean;
  /** No process of it is left, so its size is final and retention may delete it. */
  storedBytes?: number;
  /** Why its log lacks some output. */
  logIncomplete?: string;
}

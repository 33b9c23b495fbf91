import type { Outcome } from "../protocol/outcome.js";
import type { JobRecord } from "../protocol/results.js";
import type { Computer } from "../settings/settings.js";

export const FORMAT_VERSION = 1;

export type Unfinished = { status: "starting" } | { status: "running" };

/** The state directory, the `write` function of a host in the job's scope, or another directory. */
export type MirrorTarget = "state" | "host" | { dir: string };

/** What is kept of a job on another computer. */
export interface Remote {
  /** The way there, as it was set at the launch. */
  definition: Computer;
  /** Why it is to be killed, as soon as its computer can be reached. */
  killOwed?: string;
  /** The copy of its log here lacks nothing. */
  wholeLog?: boolean;
  /** The far side no longer has it. */
  gone?: boolean;
  /** It is proved that it never ran, so its key may start it anew. */
  neverLaunched?: boolean;
}

/** A job as the store holds it. Its command is redacted, and it has neither environment nor input. */
export interface StoredJob
  extends Pick<
    JobRecord,
    "jobId" | "scope" | "command" | "cwd" | "generation" | "pid" | "key" | "shell" | "terminal" | "origin" | "createdAt"
  > {
  state: Unfinished | Outcome;
  /** The service that it is a run of. */
  name?: string;
  /** The job that took its place. */
  restartedAs?: string;
  computer?: string;
  remote?: Remote;
  mirror?: MirrorTarget;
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
  /** By the monotonic clock, once it has ended. */
  durationMs?: number;
  graceSec?: number;
  /** A secret was masked in its command or its output. */
  masked?: boolean;
  /** Why it may not have had all its input. */
  inputIncomplete?: string;
  /** Why its log lacks some output. */
  logIncomplete?: string;
}

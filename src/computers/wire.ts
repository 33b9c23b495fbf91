import type { OperationName } from "../protocol/operations.js";
import type { ValueOf } from "../protocol/parameters.js";
import type { JobResult, Leftover, Origin } from "../protocol/results.js";
import type { Settings } from "../settings/settings.js";
import type { StoredJob } from "../store/stored-job.js";
import type { LogPiece } from "./log-copy.js";

/** The one call that a near keeper makes of a far one. */
export const RELAY = "relay";

/** What a bridge prints ahead of the first frame. Whatever a login printed before it is skipped. */
export function banner(protocol: number, version: string): string {
  return `\nhawser-bridge protocol ${protocol} version ${version}\n`;
}

export const BANNER = /\nhawser-bridge protocol (\d+) version (\S+)\n/;

/** Who asks, as far as the far keeper needs to know. */
export interface Asker {
  /** Differs for each connection to the near keeper. */
  session: number;
  scope: string;
  settings: Pick<Settings, "maxOutputBytes" | "redact" | "hideEnv"> & { retention?: { logBytes?: number } };
  reader: string;
  origin: Origin;
  /** An older keeper sends neither. */
  view?: ValueOf<"view">;
  fromTool?: boolean;
}

export interface Question {
  /** `report` answers at once, `watch` when the job has changed, and `shell` tells of a named shell. */
  name: OperationName | "report" | "watch" | "shell";
  params: object;
  asker: Asker;
}

export interface Request extends Question {
  /** A job has the same id on both sides. */
  jobId: string;
  /** The life of the far keeper to which the launch was sent. */
  generation: string;
  /** `open`: a launch may be on its way. `closed`: if none has come, none may be taken any more. */
  launch: "open" | "closed";
  /** Jobs whose start the near keeper has learnt of since its last request. */
  heardOf?: string[];
  /** The near keeper has no outcome yet, and wants the log with it. */
  wantsLog: boolean;
  /** How much of the log the reader has really had. An answer that was lost on the way does not count. */
  position?: number;
  ticket?: Ticket;
}

/** For a question that must not be carried out twice: the far keeper holds the call across a break, under this id. */
export interface Ticket {
  id: string;
  /** How often it has been sent before. */
  attempt: number;
  /** How many of its items have arrived. */
  received: number;
}

export interface Watch {
  /** Whether the near keeper knows of the end. It then waits for the last leftover. */
  ended: boolean;
  /** Why the job is to be killed first, if it is. */
  kill?: string;
}

export interface Report extends Pick<StoredJob, "state" | "pid" | "cwd" | "terminal" | "logIncomplete" | "durationMs"> {
  /** By the far clock, which need not agree with the near one. */
  now: number;
  hasProcesses: boolean;
  leftovers: Leftover[];
  input: Pick<JobResult, "waitingForInput" | "stdinWritable">;
  log?: LogPiece[];
}

export type Reply =
  | { report: Report; result?: unknown; position?: number }
  | { absent: "not-yet" | "in-this-generation" | "deleted" | "generation-moved" };

/** What the near policy must know of a named shell. */
export interface ShellFacts {
  cwd?: string;
  env: Record<string, string>;
  functions: string[];
}

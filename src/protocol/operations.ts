import type { ParameterName, ValueOf } from "./parameters.js";
import type { JobEvent, JobRecord, JobResult, ListResult } from "./results.js";
import type { ColouredLines, Inspection, Members, OverviewUpdate } from "./view.js";

export interface Operation {
  summary: string;
  required: readonly ParameterName[];
  optional: readonly ParameterName[];
  /** The parameters that the CLI takes by position. A list takes all the rest. */
  positional?: readonly ParameterName[];
  /** It is an action of the `process` tool. */
  action?: boolean;
  /** Doing it twice is harmless, so a client repeats it when the keeper dies in mid-call. */
  repeatable?: boolean;
  /** It acts on a job's processes, so a caller who is more confined than the job may not. */
  changesJob?: boolean;
  /** It has no end to wait for, and goes on with the next keeper. */
  endless?: boolean;
  /** It brings the caller's directory, environment and limits. */
  launches?: boolean;
}

const LAUNCH = [
  "workdir",
  "env",
  "pty",
  "timeoutSec",
  "idleTimeoutSec",
  "graceSec",
  "key",
  "cols",
  "rows",
  "streams",
  "computer",
] as const;
const UNTIL = ["waitMs", "untilOutput", "untilPort", "untilHttp", "fromNow"] as const;
const RESPONSE = ["waitMs", "untilOutput", "fromNow"] as const;
const SERVICE = ["name", "restartOn", "alert"] as const;
const JOB = ["jobId"] as const;

/** The keeper's dispatch and validation, the tools' schemas and the CLI's flags all derive from this table. */
export const operations = {
  exec: {
    summary: "Run a command, and give its output and outcome",
    required: [],
    optional: ["command", "argv", "stdin", "background", "shell", "view", ...UNTIL, ...SERVICE, ...LAUNCH],
    positional: ["command"],
    launches: true,
  },
  run: {
    summary: "Run a program as a wrapper would: stdin, stdout, stderr and exit code pass through",
    required: ["argv"],
    optional: [...LAUNCH, "warm"],
    positional: ["argv"],
    launches: true,
  },
  intercept: {
    summary: "Run argv, a host's shell, as the job for command, and stream its redacted bytes",
    required: ["argv", "command"],
    optional: ["pty", "cols", "rows", "streams", "feeds", "reachable"],
    launches: true,
  },
  digest: { summary: "Digest a job's output from a line on", required: ["jobId", "offset", "maxBytes"], optional: [] },
  list: {
    summary: "List the running jobs and the latest ended ones",
    required: [],
    optional: ["all"],
    action: true,
    repeatable: true,
  },
  poll: {
    summary: "Wait for some jobs, or for the next one to end, and give the new output",
    required: [],
    optional: ["jobId", "jobIds", ...UNTIL, "view"],
    positional: ["jobId", "jobIds"],
    action: true,
    repeatable: true,
  },
  log: {
    summary: "Read any lines of a job's output",
    required: JOB,
    optional: ["offset", "limit"],
    positional: JOB,
    action: true,
    repeatable: true,
  },
  search: {
    summary: "Find the lines of a job's output that match a pattern",
    required: ["jobId", "pattern"],
    optional: ["limit", "offset", "context"],
    positional: ["jobId", "pattern"],
    action: true,
    repeatable: true,
  },
  screen: {
    summary: "Show a job's terminal as it stands",
    required: JOB,
    optional: ["image"],
    positional: JOB,
    action: true,
    repeatable: true,
  },
  write: {
    summary: "Send exactly this input, and give the response",
    required: JOB,
    optional: ["data", "eof", ...RESPONSE],
    positional: ["jobId", "data"],
    action: true,
    changesJob: true,
  },
  submit: {
    summary: "Send a line and Enter, and give the response",
    required: JOB,
    optional: ["data", ...RESPONSE],
    positional: ["jobId", "data"],
    action: true,
    changesJob: true,
  },
  "send-keys": {
    summary: "Type text, bytes and named keys, and give the response",
    required: JOB,
    optional: ["literal", "hex", "keys", ...RESPONSE],
    positional: ["jobId", "keys"],
    action: true,
    changesJob: true,
  },
  paste: {
    summary: "Paste text, and give the response",
    required: ["jobId", "data"],
    optional: RESPONSE,
    positional: ["jobId", "data"],
    action: true,
    changesJob: true,
  },
  resize: {
    summary: "Resize a job's terminal",
    required: ["jobId", "cols", "rows"],
    optional: [],
    positional: ["jobId", "cols", "rows"],
    action: true,
    changesJob: true,
  },
  kill: {
    summary: "End a job and every process that it started",
    required: JOB,
    optional: ["signal", "graceSec", "waitMs"],
    positional: JOB,
    action: true,
    changesJob: true,
  },
  "kill-all": {
    summary: "End all that runs in the scope",
    required: [],
    optional: ["graceSec", "waitMs"],
    launches: true,
  },
  restart: {
    summary: "Stop a service or a job that was handed back, start it again, and wait as before",
    required: JOB,
    optional: ["waitMs"],
    positional: JOB,
    action: true,
    changesJob: true,
  },
  remove: {
    summary: "Kill a job if need be, and delete its record and log",
    required: JOB,
    optional: [],
    positional: JOB,
    action: true,
    changesJob: true,
  },
  show: { summary: "Print a job's record", required: JOB, optional: [], positional: JOB, repeatable: true },
  successor: {
    summary: "Give the record of the job that a restart puts in its place",
    required: JOB,
    optional: [],
    repeatable: true,
  },
  events: { summary: "Show the endings that nobody has collected", required: [], optional: [], repeatable: true },
  ack: { summary: "Consume an event", required: ["id"], optional: [], positional: ["id"], repeatable: true },
  attach: {
    summary: "Join a job's terminal; Ctrl-] detaches",
    required: JOB,
    optional: [],
    positional: JOB,
    changesJob: true,
  },
  stream: { summary: "Stream a job's live bytes", required: JOB, optional: [] },
  feed: {
    summary: "Send bytes, and wait only until the kernel has them",
    required: JOB,
    optional: ["base64", "eof"],
    changesJob: true,
  },
  raw: { summary: "Stream a job's stored bytes", required: JOB, optional: [] },
  "follow-raw": { summary: "Stream a job's stored bytes until it ends", required: JOB, optional: [] },
  follow: { summary: "Stream a job's clean text until it ends", required: JOB, optional: ["offset"] },
  "follow-events": {
    summary: "Stream events as they come",
    required: [],
    optional: [],
    repeatable: true,
    endless: true,
  },
  overview: { summary: "Stream the changes of every scope's jobs", required: [], optional: [], endless: true },
  inspect: {
    summary: "Say how a job's output stands, once it has changed",
    required: JOB,
    optional: ["revision", "withScreen", "waitMs"],
    repeatable: true,
    endless: true,
  },
  lines: {
    summary: "Read lines of a job's output with their colours",
    required: ["jobId", "offset", "limit"],
    optional: [],
    repeatable: true,
  },
  members: { summary: "List a job's processes", required: JOB, optional: [], repeatable: true },
  "submit-secret": {
    summary: "Send a line that is masked in the output from then on",
    required: ["jobId", "data"],
    optional: [],
    changesJob: true,
  },
  reach: {
    summary: "Say what answers on another computer",
    required: ["computer"],
    optional: [],
    repeatable: true,
    launches: true,
  },
} as const satisfies Record<string, Operation>;

export type OperationName = keyof typeof operations;

export type ActionName = {
  [Name in OperationName]: (typeof operations)[Name] extends { action: true } ? Name : never;
}[OperationName];

export type Params<Name extends OperationName> = {
  [Key in (typeof operations)[Name]["required"][number]]: ValueOf<Key>;
} & { [Key in (typeof operations)[Name]["optional"][number]]?: ValueOf<Key> };

interface OtherResults {
  list: ListResult;
  /** A list with `jobIds`. With no id and no ending to tell, it lists the jobs that still run. */
  poll: JobResult | ListResult;
  "kill-all": ListResult;
  show: JobRecord;
  successor: JobRecord;
  events: { events: JobEvent[] };
  ack: { consumed: boolean };
  feed: { accepted: boolean };
  /** A document is source code, prose or a listing, of which this is only the start and the end. */
  digest: { output: string; isDocument: boolean };
  overview: Record<string, never>;
  inspect: Inspection;
  lines: ColouredLines;
  members: Members;
  "submit-secret": { accepted: boolean };
  reach: { found: string };
  "follow-events": Record<string, never>;
}

export type Result<Name extends OperationName> = Name extends keyof OtherResults ? OtherResults[Name] : JobResult;

/** What a streaming operation sends ahead of its result. */
export type Item =
  | { kind: "started"; jobId: string; unlogged?: boolean }
  | { kind: "bytes"; stream: "stdout" | "stderr"; bytes: Buffer; position?: number }
  | { kind: "event"; event: JobEvent }
  | OverviewUpdate;

export const actionNames = (Object.keys(operations) as OperationName[]).filter(
  (name): name is ActionName => "action" in operations[name],
);

export function isEndless(name: string): boolean {
  return Object.hasOwn(operations, name) && "endless" in operations[name as OperationName];
}

export function parameterNames(name: OperationName): ParameterName[] {
  return [...operations[name].required, ...operations[name].optional];
}

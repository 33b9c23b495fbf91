export type JobStatus = "starting" | "running" | "completed" | "failed" | "unknown";

export type ExitReason = "exit" | "signal" | "timeout" | "manual-cancel" | "launch-error" | "finalizer-error";

/** The lines that were cut from the middle of `output`. */
export interface Omitted {
  fromLine: number;
  lines: number;
}

export interface Match {
  line: number;
  text: string;
  /** With `context`, the lines next to it, short of those that another match has. */
  before?: string[];
  after?: string[];
}

export interface Screen {
  /** One for each row, without trailing blanks. */
  lines: string[];
  /** From 0, at the top left. */
  cursor: { x: number; y: number };
  cols: number;
  rows: number;
  alternate: boolean;
}

export interface Leftover {
  pid: number;
  command: string;
}

/** Who asked for a job. */
export interface Origin {
  agentId?: string;
  conversationId?: string;
  turnId?: string;
  runId?: string;
  effectId?: string;
}

/** A job's state and outcome, which every answer about it carries. */
export interface JobState {
  jobId: string;
  status: JobStatus;
  exitReason?: ExitReason;
  exitCode?: number;
  signal?: string;
}

export interface JobEvent extends JobState {
  id: string;
  name?: string;
  /** It is no ending, but news of a service: a failure, a port that closed, or a restart that was refused. */
  notice?: boolean;
  command: string;
  /** The exit label and the end of the output. */
  text: string;
  at: number;
}

export interface JobResult extends JobState {
  /** Only where the call did not say which job it is about. */
  command?: string;
  /** Only for a service. */
  name?: string;
  /** The `PORT` that a service was given. */
  port?: number;
  /** The TCP ports on which a running job listens. */
  ports?: number[];
  pid?: number;
  cwd?: string;
  computer?: string;
  durationMs?: number;
  output?: string;
  stdout?: string;
  stderr?: string;
  tail?: string;
  omitted?: Omitted;
  /** From `log`: the number of the first line of `output`. */
  fromLine?: number;
  totalLines?: number;
  waitingForInput?: boolean;
  stdinWritable?: boolean;
  met?: boolean;
  /** What the job was doing when the wait ended, in one line. */
  activity?: string;
  /** The call's key or name had this job already. */
  repeated?: boolean;
  leftovers?: Leftover[];
  matches?: Match[];
  screen?: Screen;
  /** A PNG of the screen, in base64. */
  image?: string;
  events?: JobEvent[];
  note?: string;
  /** A secret was masked in its command or its output. */
  masked?: boolean;
  /** It ran in direct mode: in the caller's own process, with no keeper. */
  direct?: boolean;
}

export interface JobSummary extends JobResult {
  command: string;
  /** Only where every scope is listed. */
  scope?: string;
  /** Only there, too. */
  directoryGone?: boolean;
  /** A running job's directory, unless that is the project's root. Within the project it is relative. */
  workdir?: string;
  /** How many lines of a running job's output this reader has not had. */
  unreadLines?: number;
  lastLine?: string;
  /** How many failures a service has printed, repeats too. */
  failures?: number;
  /** The service has crashed, and is about to be started again. */
  restarting?: boolean;
}

export interface ListResult {
  jobs: JobSummary[];
  events?: JobEvent[];
  note?: string;
}

/** How one service stands after `up` or `down`. One is `skipped` if a service that it needs is not ready. */
export interface ServiceResult {
  name: string;
  state: "ready" | "failed" | "skipped" | "stopped";
  /** What those that need it get as `NAME_PORT`. */
  port?: number;
  job?: JobResult;
  /** Why it has no job. */
  error?: string;
}

export interface StackResult {
  ok: boolean;
  services: ServiceResult[];
  events?: JobEvent[];
}

export interface JobRecord extends JobState {
  schemaVersion: number;
  scope: string;
  command: string;
  cwd: string;
  generation: string;
  pid?: number;
  key?: string;
  name?: string;
  shell?: string;
  computer?: string;
  terminal?: { cols: number; rows: number };
  origin: Origin;
  /** Milliseconds since the epoch. */
  createdAt: number;
  endedAt?: number;
  /** What the exit label alone does not say: why a launch failed, which limit ran out. */
  detail?: string;
}

export type TaskStatus = "running" | "succeeded" | "failed" | "timed-out" | "cancelled" | "lost";

export interface Task {
  jobId: string;
  status: TaskStatus;
  command: string;
  createdAt: number;
  endedAt?: number;
}

export interface KeeperStatus {
  pid: number;
  /** The process that keeps jobs through this one's death. Only `linux` has one. */
  holderPid?: number;
  version: string;
  protocol: number;
  backend: string;
  /** What this back end cannot do as well as the tuned one. */
  limitations: string[];
  generation: string;
  stateDir: string;
  runningJobs: number;
  residentBytes: number;
}

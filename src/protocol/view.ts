// What the keeper tells the live view. Every text in it is redacted.
import type { JobResult, JobState, Omitted } from "./results.js";

export interface Usage {
  /** Of one core. */
  cpuPercent: number;
  residentBytes: number;
}

/** Who asked for a command, and where. */
export interface Request {
  scope: string;
  /** Its start, if it is long. */
  command: string;
  name?: string;
  computer?: string;
  /** The agent host, or else the interface. */
  host?: string;
  conversationId?: string;
  /** Milliseconds since the epoch. */
  createdAt: number;
}

export interface JobRow extends Request, JobState, Partial<Usage> {
  cwd: string;
  pid?: number;
  terminal: boolean;
  endedAt?: number;
  detail?: string;
  /** It has processes, or is a service that is about to be started again. */
  stoppable: boolean;
  restartable: boolean;
  restarting?: boolean;
  /** How many failures a service has printed. */
  failures?: number;
  /** With `password`, its terminal does not echo. */
  waitsFor?: "input" | "password";
  lastLine?: string;
  ports?: number[];
}

/** A command that a policy refused. It never became a job. */
export interface RefusedRow extends Request {
  status: "refused";
  reason: string;
}

export type Row = JobRow | RefusedRow;

/** The rows that differ from the last update's, by id. The first update has all. */
export interface OverviewUpdate {
  kind: "overview";
  first: boolean;
  changed: Record<string, Row>;
  gone: string[];
}

/** Colours are `#rrggbb`, with inverse video applied. What is as by default is left out. */
export interface Style {
  fg?: string;
  bg?: string;
  bold?: true;
  dim?: true;
  italic?: true;
  underline?: true;
  strike?: true;
}

/** Neighbouring cells of one style. A wide character is a run of its own. */
export interface Run extends Style {
  text: string;
  cells: number;
}

export interface StyledScreen {
  rows: Run[][];
  cols: number;
  /** Nothing while it is hidden. */
  cursor?: { x: number; y: number };
  applicationCursor: boolean;
  bracketedPaste: boolean;
}

/** A job that has yet to reach its computer has none of these. */
export interface Inspection extends JobResult {
  /** Changes with the output. */
  revision?: string;
  /** The lines that the log no longer has. */
  dropped?: Omitted;
  styledScreen?: StyledScreen;
}

export interface ColouredLines extends JobResult {
  /** From `fromLine` on. They hold no control codes but tabs and the sequences that set a style. */
  lines?: string[];
}

export interface Member extends Partial<Usage> {
  pid: number;
  ppid: number;
  command: string;
}

export interface Members extends JobResult {
  members?: Member[];
}

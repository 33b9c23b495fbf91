export interface Ancestor {
  pid: number;
  /** As the kernel gives it: each argument ends in a NUL byte. Empty if the process was already gone. */
  cmdline: string;
}

/** What the stand-in for a watched program saw when it was run. */
export interface SentinelRecord {
  /** Its place in the ledger. By default, its place in the list. */
  index?: number;
  name: string;
  /** The path by which it was run. */
  exe?: string;
  pid: number;
  ppid: number;
  /** The number of the sandbox that it ran in. Each has process ids of its own. */
  namespace?: number;
  cwd: string;
  /** Without the program. */
  argv: string[];
  /** The parent first. */
  ancestors: Ancestor[];
}

/** Stands as the program in the trace of Bun's shell, which runs inside the calling process. */
export const BUN_SHELL = "Bun.$";

/** A call in Bun or Node that launches a watched program, or a shell command that names one. */
export interface TraceRecord {
  ts: number;
  pid: number;
  ppid: number;
  /** As in a sentinel's record. */
  namespace?: number;
  /** The program and its arguments. For Bun's own shell it is `["Bun.$", script]`. */
  cmd: string[];
  cwd: string;
  /** The watched programs that it reaches past the sentinels: by a link, a `#!` line or a `PATH` of its own. */
  bypasses?: string[][];
  stack: string[];
  childPid: number | null;
  errorCode?: string;
}

export interface StepResult {
  name: string;
  status: "passed" | "failed" | "timeout" | "skipped";
  startMs: number;
  endMs: number;
  /** The length of the ledger when the step began, and when it ended. */
  sentinelStart: number;
  sentinelEnd: number;
  exitCode?: number;
  stdout?: string;
  stderr?: string;
}

/** One launch of a watched program, with the evidence for it. */
export interface Attempt {
  /** Null only where no step ran at all. */
  step: string | null;
  /** The program's name, then its arguments. */
  argv: string[];
  stack: string[];
  sentinel?: SentinelRecord;
  trace?: TraceRecord;
}

export type Evidence = "spawn" | "failure";

/** A launch that is known and accepted for now. */
export interface Blocker {
  id: string;
  feature?: string;
  origin?: string;
  owner?: string;
  callSite?: string;
  /** Null if no step reaches it; `notExercisedReason` says why. */
  step: string | null;
  notExercisedReason?: string;
  evidence: Evidence | Evidence[];
  match?: { stack?: string[]; argv?: string[] };
  /** A text in the step's output. */
  failure?: string;
}

export interface ClassifiedBlocker extends Blocker {
  status: "reproduced" | "stale" | "not-exercised";
  reproducedBy: Evidence[];
  matchedAttempts: Attempt[];
}

export interface Classification {
  ok: boolean;
  attempts: Attempt[];
  steps: StepResult[];
  blockers: ClassifiedBlocker[];
  unexpectedAttempts: Attempt[];
  staleBlockers: ClassifiedBlocker[];
  failedSteps: StepResult[];
}

export interface AuditResult extends Classification {
  watch?: string[];
  /** The files that had a sentinel mounted over them. */
  masked?: string[];
  /** What this audit could not see, or did on its own account, a sentence each. */
  notes?: string[];
  bunVersion?: string;
  bunRevision?: string;
  blockersFile?: string;
}

export function hasEvidence(blocker: Pick<Blocker, "evidence">, kind: Evidence): boolean {
  return [blocker.evidence].flat().includes(kind);
}

import type { Environment } from "../process/backend.js";

/** A program that is about to be started. */
export interface Launch {
  jobId?: string;
  /** The caller's text, if it gave one. */
  command?: string;
  /** What will run: the shell with the script, or the caller's own argv. */
  argv: string[];
  cwd: string;
  env: Environment;
  /** The part of `env` that the `env` parameter or a named shell set. */
  explicitEnv: Environment;
  /** The names of the functions that a named shell carries. */
  shellFunctions?: string[];
  /** The text that it is fed, which an approver sees too. */
  stdin?: string;
  terminal: boolean;
  /** The scope's root directory. */
  project: string;
  /** The caller's own home directory, whatever `env` says. Default: this process's. */
  home?: string;
  stateDir: string;
  /** Where else the caller may have a keeper, which a sandbox hides too. */
  otherStateDirs?: string[];
  /** Files that a sandboxed launch must still be able to write. */
  reachable?: string[];
}

/** What really runs. */
export interface GuardedLaunch {
  argv: string[];
  env: Environment;
  cwd: string;
  stdin?: "open" | "closed";
  /** Says what the sandbox denied, going by the program's output, and which setting allows it. */
  explain?(output: string): string | undefined;
}

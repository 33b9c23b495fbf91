import type { Origin } from "./results.js";

export interface Policy {
  security?: "full" | "allowlist" | "deny";
  ask?: "off" | "on-miss" | "always";
  /** Programs, each with optional leading arguments: `"git status"`. */
  allow?: string[];
}

export interface ApprovalRequest {
  /** Exactly what will run. */
  command: string;
  cwd: string;
  /** The variables that the call or its named shell sets. */
  env: Record<string, string>;
  /** Why the policy asks. */
  reason: string;
  /** The text that the command is fed. */
  stdin?: string;
  /** From the context of the call that asks. */
  origin?: Origin;
}

export type Approve = (request: ApprovalRequest) => Promise<"once" | "always" | "no">;

export interface WorkspaceSandbox {
  name: "workspace";
  network?: boolean;
  writable?: string[];
}

export interface SandboxRequest {
  /** The same id that `finalize` gets. A capture has none. */
  jobId?: string;
  command?: string;
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  pty: boolean;
}

export interface PreparedLaunch {
  argv: string[];
  env?: Record<string, string>;
  cwd?: string;
  stdin?: "open" | "closed";
}

export interface FinalizeRequest {
  jobId?: string;
  exitCode?: number;
  signal?: string;
  timedOut: boolean;
}

export interface CustomSandbox {
  name: string;
  prepare(request: SandboxRequest): PreparedLaunch | Promise<PreparedLaunch>;
  finalize?(request: FinalizeRequest): unknown;
}

export type Sandbox = WorkspaceSandbox | CustomSandbox;

export interface Retention {
  days?: number;
  totalBytes?: number;
  logBytes?: number;
}

/** What the settings file and `connect()` both take. */
export interface Settings {
  maxOutputBytes?: number;
  redact?: boolean | { values?: string[]; patterns?: string[] };
  /** Names of variables that no job inherits, with `*` as a wildcard. */
  hideEnv?: string[];
  notify?: boolean | { emptySuccess: boolean };
  tools?: string[];
  policy?: Policy;
  sandbox?: WorkspaceSandbox;
  warm?: string[];
  retention?: Retention;
}

import type { Origin } from "../protocol/results.js";

export interface Policy {
  /** Default: `allowlist` with `allow` or `ask: "on-miss"`, and otherwise `full`. */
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
  /** Paths here and below are absolute, from `~`, or relative to the project. */
  writable?: string[];
  /** Credentials and sockets that are otherwise hidden. */
  readable?: string[];
  /** More to hide. */
  hidden?: string[];
  /** More of the project to keep from being written. */
  readOnly?: string[];
  /** Variables that a command gets although their names are those of secrets. */
  passEnv?: string[];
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

export interface SshComputer {
  /** The destination, as `ssh` takes it. */
  ssh: string;
  /** More arguments for `ssh`, such as `["-p", "2222"]`. */
  args?: string[];
  /** Shell text that starts Hawser there. Default: `hawser`. */
  hawser?: string;
}

export interface CommandComputer {
  /** Any program that carries stdin and stdout to a `hawser bridge`. */
  command: string[];
}

export interface NomadComputer {
  nomad: {
    address?: string;
    namespace?: string;
    region?: string;
    /** For each job, in MHz. */
    cpu?: number;
    memoryMb?: number;
    datacenters?: string[];
    nodePool?: string;
    /** Default: `raw_exec`. */
    driver?: string;
    /** The driver's own settings, such as an image. */
    config?: Record<string, unknown>;
    /** Shell text that starts Hawser in an allocation. Default: `hawser`. */
    hawser?: string;
  };
}

export type Computer = SshComputer | CommandComputer | NomadComputer;

export interface MirrorEntry {
  /** `SCOPE/JOB.log`, with the scope made into one file name. */
  path: string;
  scope: string;
  jobId: string;
  /** The last 256 KiB of the redacted log. */
  bytes: Buffer;
  writer: Origin;
}

export interface HostMirror {
  /** If it throws, it is called again later. */
  write(entry: MirrorEntry): unknown;
}

/** What the settings file and `connect()` both take. */
export interface Settings {
  maxOutputBytes?: number;
  /** `except` has names, of variables or settings, whose values are shown. */
  redact?: boolean | { values?: string[]; patterns?: string[]; except?: string[] };
  /** Names of variables that no job inherits, with `*` as a wildcard. */
  hideEnv?: string[];
  notify?: boolean | { emptySuccess: boolean };
  tools?: string[];
  policy?: Policy;
  sandbox?: WorkspaceSandbox;
  computers?: Record<string, Computer>;
  /** Where the end of each job's log goes. With no `dir`, into the state directory. */
  mirror?: { dir?: string };
  warm?: string[];
  retention?: Retention;
}

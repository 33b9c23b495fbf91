import type { Settings } from "../settings/settings.js";
import type { Attributes } from "./attributes.js";
import type { ErrorCode } from "./errors.js";
import type { Origin } from "./results.js";

/** Raised only for a change that an older keeper or client would misread. */
export const PROTOCOL_VERSION = 1;

export type Interface = "library" | "cli" | "mcp";

/** What a starting keeper tells its starter. One that neither started nor failed found another in its place. */
export interface StartReport {
  started: boolean;
  /** From a trial, which starts nothing. */
  handoverFormat?: number;
  error?: { code: ErrorCode; message: string };
}

/** The first call on a connection. Its settings hold for every later call there. */
export interface Opening {
  protocol: number;
  version: string;
  scope: string;
  /** The directory that a workspace sandbox may write. */
  project: string;
  interface: Interface;
  confinement: string;
  pid?: number;
  /** The pid of a server on stdio, whose readers have gone once its connection closes. */
  readersEndWith?: number;
  attributes?: Attributes;
  /** How this client would start a keeper, should the running one be outdated. */
  keeperProgram?: string[];
  /** In place of the state directory's. */
  settingsFile?: string;
  /** On top of the file's. */
  settings: unknown;
  /** What the host does itself, when the keeper calls back. */
  callbacks: { approve?: boolean; mirror?: boolean; sandbox?: { name: string; finalize: boolean } };
}

/** What a job inherits from whoever asks for it. */
export interface Caller {
  cwd: string;
  env: Record<string, string>;
  umask: number;
  attributes?: Attributes;
}

/** Why a caller has no keeper to run its job, as a clause, and a sentence on how to get one. */
export interface NoKeeper {
  cause: string;
  remedy: string;
}

/** What a caller has had of a call that it sends again, because its keeper has gone. */
export interface Resumed {
  bytes: number;
  /** In the log, for a stream of that. */
  position?: number;
}

/** The answer to an opening. With `resumesIn`, a successor of that generation goes on with the calls in flight. */
export type Opened = Settings & { resumesIn?: string };

export interface WireContext {
  callId?: string;
  resumed?: Resumed;
  /** A model made the call, through a tool, which changes some defaults. */
  fromTool?: boolean | undefined;
  origin?: Origin;
  /** The answer goes to no agent, so it takes none of their output or news. */
  observer?: boolean;
  /** Lowers the setting, for this call. */
  maxOutputBytes?: number;
  /** Sent with each launch. A bridge, and a client of version 0.1, leave out one that has not changed. */
  caller?: Caller;
}

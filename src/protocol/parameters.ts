import { LIMITS } from "./limits.js";

/** The part of JSON Schema that the parameters need, as plain data, so that the CLI loads no validator. */
export interface Parameter {
  type: "string" | "boolean" | "integer" | "number" | "array" | "object";
  description: string;
  minimum?: number;
  maximum?: number;
  enum?: readonly string[];
  maxBytes?: number;
  /** It reaches the kernel as a C string, so it cannot hold a NUL. */
  cString?: boolean;
  /** It is the path of a URL. */
  urlPath?: boolean;
  /** The CLI may send bytes for it, which need not be text. */
  orBytes?: boolean;
  /** The library and the CLI take it, and the tools do not. */
  hostOnly?: boolean;
}

/** Timers overflow beyond this. */
const MAX_MS = 2 ** 31 - 1;
const MAX_SEC = Math.floor(MAX_MS / 1000);

export const SERVICE_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_.:-]*$/u;
export const SERVICE_NAME_RULE = "must be letters, digits and _ . : -, and start with a letter or a digit";

/** A parameter has one name and one meaning in the tools, the library and the CLI. */
export const parameters = {
  command: { type: "string", description: "Bash script", maxBytes: LIMITS.commandBytes, cString: true },
  argv: {
    type: "array",
    description: "Program and arguments, run with no shell",
    maxBytes: LIMITS.commandBytes,
    cString: true,
    hostOnly: true,
  },
  workdir: { type: "string", description: "Directory to run in", cString: true },
  env: { type: "object", description: "Extra variables", cString: true },
  stdin: { type: "string", description: "Its whole input", orBytes: true, maxBytes: LIMITS.inputBytes },
  pty: { type: "boolean", description: "Use a terminal: for REPLs, prompts, TUIs" },
  background: { type: "boolean", description: "Return once started, or at until…" },
  waitMs: { type: "integer", description: "Longest wait; the job runs on", minimum: 0, maximum: MAX_MS },
  untilOutput: { type: "string", description: "Wait for this RE2 pattern in new output", maxBytes: 4096 },
  untilPort: { type: "integer", description: "Wait for its TCP port; 0: any", minimum: 0, maximum: 65535 },
  untilHttp: { type: "string", description: "Wait for this path to answer", maxBytes: 4096, urlPath: true },
  fromNow: { type: "boolean", description: "untilOutput skips earlier output" },
  name: { type: "string", description: "Run as a service with $PORT; works as jobId", maxBytes: 64 },
  restartOn: { type: "string", description: "failure: restart it after a crash", enum: ["never", "failure"] },
  alert: { type: "string", description: "Failure pattern for notices; '': none", maxBytes: 4096 },
  timeoutSec: {
    type: "number",
    description: "Kill after this. Default 1800; 0 (none) with background or pty",
    minimum: 0,
    maximum: MAX_SEC,
  },
  idleTimeoutSec: {
    type: "number",
    description: "Kill it after this long without output or input",
    minimum: 0,
    maximum: MAX_SEC,
    hostOnly: true,
  },
  graceSec: { type: "number", description: "Time before SIGKILL. Default 10", minimum: 0, maximum: 86_400 },
  key: { type: "string", description: "A repeat with this key gets the same job", maxBytes: 1024, cString: true },
  shell: {
    type: "string",
    description: "A name that keeps directory, exports and functions between calls",
    maxBytes: 256,
    cString: true,
  },
  computer: { type: "string", description: "Run on this other computer", maxBytes: 256 },
  streams: {
    type: "string",
    description: "Whether stdout and stderr are also kept apart",
    enum: ["merged", "separate"],
    hostOnly: true,
  },
  warm: { type: "string", description: "Serve argv's arguments with this warm handler", hostOnly: true },
  feeds: { type: "boolean", description: "Keep its stdin open for feed", hostOnly: true },
  reachable: { type: "array", description: "Files that it may write in a sandbox", cString: true, hostOnly: true },
  maxBytes: { type: "integer", description: "Longest answer", minimum: 1, maximum: LIMITS.inputBytes, hostOnly: true },
  jobId: { type: "string", description: "The job", maxBytes: 256, cString: true },
  jobIds: { type: "array", description: "poll: wait for all of these jobs", maxBytes: 16384, cString: true },
  all: { type: "boolean", description: "Every scope's jobs", hostOnly: true },
  offset: { type: "integer", description: "First line, from 1; negative: from the end" },
  limit: { type: "integer", description: "Most lines or matches", minimum: 1 },
  pattern: { type: "string", description: "RE2 pattern", maxBytes: 4096 },
  context: { type: "integer", description: "Lines around each match", minimum: 0, maximum: 100 },
  view: { type: "string", description: "Long output as digest or ends", enum: ["digest", "ends"] },
  image: { type: "boolean", description: "Also give a PNG" },
  data: { type: "string", description: "Text to send", maxBytes: LIMITS.inputBytes },
  revision: { type: "string", description: "How the output stood at the last look", maxBytes: 256, hostOnly: true },
  withScreen: { type: "boolean", description: "Also give the screen, with its colours", hostOnly: true },
  base64: { type: "string", description: "Bytes to send", hostOnly: true },
  eof: { type: "boolean", description: "Then send end of file" },
  literal: { type: "string", description: "Text to type", maxBytes: LIMITS.inputBytes },
  hex: { type: "array", description: "Bytes to type, such as 1b", maxBytes: LIMITS.inputBytes },
  keys: { type: "array", description: "Key names: Enter, Up, Escape, C-c, F1…", maxBytes: LIMITS.inputBytes },
  cols: { type: "integer", description: "Terminal width", minimum: 2, maximum: 1000 },
  rows: { type: "integer", description: "Terminal height", minimum: 1, maximum: 1000 },
  signal: { type: "string", description: "Send only this, such as SIGINT" },
  id: { type: "string", description: "The event", cString: true },
} as const satisfies Record<string, Parameter>;

export type ParameterName = keyof typeof parameters;

interface ValueTypes {
  string: string;
  boolean: boolean;
  integer: number;
  number: number;
  array: string[];
  object: Record<string, string>;
}

export type ValueOf<Name extends ParameterName> = (typeof parameters)[Name] extends { enum: readonly (infer Choice)[] }
  ? Choice
  : ValueTypes[(typeof parameters)[Name]["type"]];

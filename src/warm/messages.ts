import { HawserError } from "../protocol/errors.js";
import type { Dependency } from "./fingerprint.js";

/** The worker's descriptor for frames. */
export const FRAMES_FD = 3;

/** Shells set these for each command, so they are no reason for a new worker. */
export const PER_COMMAND_VARIABLES = ["PWD", "OLDPWD", "SHLVL", "_"];

/** What a command sees of its process. */
export interface Context {
  /** The whole of `process.argv` after Node's own path. */
  argv: string[];
  cwd: string;
  umask: number;
  /** Those of `PER_COMMAND_VARIABLES` that are set. */
  variables: Record<string, string>;
}

/** The paths to open as descriptors 0, 1 and 2. */
export type StdioPaths = readonly [stdin: string, stdout: string, stderr: string];

export type Request =
  | { type: "load"; module: string; context: Context }
  | { type: "run"; stdio: StdioPaths; context: Context }
  /** All of the command's input is in its pipe. */
  | { type: "input-ended" };

/** Something about a command that loaded code can remember. `configuration` is as `configurationOf` has it. */
export type Aspect = "directory" | "configuration" | "arguments" | "streams";

export interface Answer {
  type: "answer";
  exitCode: number;
  residentBytes: number;
  /** Set if the command left something behind that the next one could notice. */
  retiredBecause?: string;
  /** The files that the worker has come to depend on since its last answer. */
  dependencies: Dependency[];
  /** What a later command must have in common with this one. */
  bound: Aspect[];
}

export type Report =
  | { type: "ready" }
  | { type: "unusable"; reason: string }
  /** The command's descriptors are open. */
  | { type: "started" }
  /** The command has begun to read its input. */
  | { type: "reading" }
  /** Node is ending the process as it would end a fresh one, so the exit status is the command's. */
  | { type: "exiting" }
  | Answer;

const FIELDS: Record<Report["type"], Record<string, string>> = {
  ready: {},
  unusable: { reason: "string" },
  started: {},
  reading: {},
  exiting: {},
  answer: {
    exitCode: "number",
    residentBytes: "number",
    dependencies: "array",
    bound: "array",
  },
};

export function parseReport(frame: unknown): Report {
  const given: Record<string, unknown> = Object(frame);
  const known = Object.entries(FIELDS).find(([type]) => type === given.type);
  const missing = Object.entries(known?.[1] ?? FIELDS.answer)
    .filter(([name, kind]) => (Array.isArray(given[name]) ? "array" : typeof given[name]) !== kind)
    .map(([name]) => name);
  if (!known) missing.unshift("type");
  if (missing.length > 0) {
    throw new HawserError("protocol_error", `The warm worker's reply is malformed: missing ${missing.join(", ")}.`);
  }
  return frame as Report;
}

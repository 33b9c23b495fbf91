// What a capture holds. The schemas check a file as it is read, and the types follow from them.
import { z } from "zod";
import type { Run } from "../terminal/rows.js";
import { STEP_KINDS, scenarioSchema } from "./scenario.js";

/** Raise it for any change that an earlier Hawser could not read, a new key in scenarios included. */
export const SCHEMA_VERSION = 2;

const count = z.int().min(0);
/** Milliseconds since the launch. */
const atMs = z.number().min(0);

const frame = z.object({
  sequence: count,
  atMs,
  /** Only without a terminal. */
  stream: z.enum(["stdout", "stderr"]).optional(),
  data: z.string(),
  rawData: z.string().optional(),
});

const colour = z
  .string()
  .regex(/^#[0-9a-f]{6}$/)
  .optional();
const flag = z.literal(true).optional();
const run = z.object({
  text: z.string(),
  cells: count,
  fg: colour,
  bg: colour,
  bold: flag,
  dim: flag,
  italic: flag,
  underline: flag,
  strike: flag,
});

const screen = z.object({
  atMs,
  /** The step that was about to run, from 0. The last screen has none. */
  step: count.optional(),
  checkpoint: z.string().optional(),
  /** `yes`: the program had ended or waited for input alone. `probably`: it waited for a timer or a socket too. */
  settled: z.enum(["yes", "probably", "no"]),
  lines: z.array(z.string()),
  cursor: z.object({ x: count, y: count }),
  cols: count,
  rows: count,
  alternate: z.boolean(),
  /** Each row as it was drawn: with colours, and not normalized. */
  styled: z.array(z.array(run)),
  /** The rows that continue the row above them. */
  wrapped: z.array(count),
});

const interaction = z.object({
  step: count,
  action: z.enum(STEP_KINDS),
  /** `skipped`: the run ended first. `failed`: the text never came, or the input was closed. */
  outcome: z.enum(["done", "skipped", "failed"]),
  atMs: atMs.optional(),
});

const sampledProcess = z.object({
  pid: count,
  ppid: count,
  pgid: count,
  sid: count,
  command: z.string(),
  firstSeenMs: atMs,
  lastSeenMs: atMs,
  /** It was still alive after the program had ended by itself. */
  leftover: flag,
});

const fileState = z.object({
  type: z.enum(["file", "directory", "symlink", "other"]),
  /** Octal, such as `644`. */
  mode: z.string(),
  size: count.optional(),
  /** Of the content with its secrets masked. */
  sha256: z.string().optional(),
  /** A secret was masked in content that is not kept. */
  masked: flag,
  /** For text too long to keep, where normalizing changes it. */
  normalizedSha256: z.string().optional(),
  /** A small file's text, or a link's target. */
  text: z.string().optional(),
  rawText: z.string().optional(),
});

const fileChange = fileState.extend({ path: z.string(), rawPath: z.string().optional(), before: fileState.optional() });

const files = z.object({
  created: z.array(fileChange),
  deleted: z.array(fileChange),
  modified: z.array(fileChange),
  /** Why the lists may be incomplete. */
  unverified: z.array(z.string()),
});

const exit = z.object({
  reason: z.enum(["exit", "signal", "timeout", "idle-timeout", "stopped"]),
  /** Death by a signal gives 128 plus its number. */
  code: z.int(),
  signal: z.string().optional(),
});

const journalEntry = z.object({
  atMs,
  kind: z.enum(["frame", "screen", "interaction", "process", "exit", "cleanup"]),
  /** Where in `frames`, `screens`, `interactions` or `processes`. */
  index: count.optional(),
  stage: z.enum(["steps", "processTree", "renderer"]).optional(),
});

const retention = z.object({
  observedFrames: count,
  retainedFrames: count,
  observedBytes: count,
  retainedBytes: count,
  truncated: z.boolean(),
});

const identifiers = z.object({
  /** Inclusive ranges. */
  pids: z.array(z.tuple([count, count])),
  ports: z.array(count),
  /** From each path to its placeholder. */
  paths: z.record(z.string().min(1), z.string()),
});

const cleanupReport = z.object({
  status: z.enum(["cleaned", "failed", "unverified", "not_required"]),
  reason: z.string(),
});
const cleanup = z.object({ processTree: cleanupReport, renderer: cleanupReport, temporaryDirectory: cleanupReport });

export const observationSchema = z.object({
  exit,
  durationMs: atMs,
  transcript: z.string(),
  frames: z.array(frame),
  screens: z.array(screen),
  interactions: z.array(interaction),
  processes: z.array(sampledProcess),
  files,
  journal: z.array(journalEntry),
  retention,
  /** What belonged to this run alone, and became placeholders. */
  identifiers,
  /** For each stream that was not UTF-8, a digest of the bytes that text cannot hold. */
  binaryDigests: z.record(z.string(), z.string()),
  /** How the program left the terminal's driver. Null on pipes, and where it could not be read. */
  terminalMode: z.object({ echo: z.boolean(), cooked: z.boolean() }).nullable().default(null),
});

export const envelopeSchema = z.object({
  schemaVersion: z.int().min(1).max(SCHEMA_VERSION),
  scenario: scenarioSchema,
  cleanup,
});

export const captureSchema = envelopeSchema.extend(observationSchema.shape);

export type Capture = z.output<typeof captureSchema>;
export type Observation = z.output<typeof observationSchema>;
export type Frame = z.output<typeof frame>;
export type CapturedScreen = z.output<typeof screen>;
export type Interaction = z.output<typeof interaction>;
export type SampledProcess = z.output<typeof sampledProcess>;
export type FileState = z.output<typeof fileState>;
export type FileChange = z.output<typeof fileChange>;
export type FileChanges = z.output<typeof files>;
export type CapturedExit = z.output<typeof exit>;
export type JournalEntry = z.output<typeof journalEntry>;
export type Retention = z.output<typeof retention>;
export type Identifiers = z.output<typeof identifiers>;
export type Cleanup = z.output<typeof cleanup>;
export type CleanupReport = z.output<typeof cleanupReport>;

export type Part<Value> = { status: "available"; value: Value } | { status: "unavailable"; reason: string };
export type PartialObservation = { [Name in keyof Observation]: Part<Observation[Name]> };

/** The `details` of a failed capture's error. It can be saved, compared and reported like a capture. */
export interface PartialCapture extends z.output<typeof envelopeSchema> {
  failure: { code: string; message: string };
  partialObservation: PartialObservation;
}

/** A capture as comparisons and reports see it. A failed one has no `exit` if none was seen, and other gaps are empty. */
export interface Recording
  extends Omit<Capture, "exit">,
    Partial<Pick<Capture, "exit"> & Pick<PartialCapture, "failure">> {
  /** Read from a baseline, which has only normalized text, and has these in place of the output as it was written. */
  baseline?: { output: Run[][]; modesLeftOn: string[]; title: string; links: string[] };
}

/** Stands for the parts that a partial capture or a baseline lacks. */
export const NOTHING_SEEN: Omit<Observation, "exit"> = {
  ...{ durationMs: 0, transcript: "", frames: [], screens: [], interactions: [], processes: [], journal: [] },
  files: { created: [], deleted: [], modified: [], unverified: ["they were not observed"] },
  retention: { observedFrames: 0, retainedFrames: 0, observedBytes: 0, retainedBytes: 0, truncated: false },
  identifiers: { pids: [], ports: [], paths: {} },
  binaryDigests: {},
  terminalMode: null,
};

export const FILE_CHANGES = ["created", "modified", "deleted"] as const;

export function describeExit({ reason, code, signal }: CapturedExit): string {
  if (reason === "exit") return `exit code ${code}`;
  if (reason === "signal") return `killed by ${signal}`;
  return { timeout: "timed out", "idle-timeout": "timed out while idle", stopped: "stopped early" }[reason];
}

export function rawText(frames: readonly Frame[]): string {
  return frames.map((frame) => frame.rawData ?? frame.data).join("");
}

import { lstatSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { HawserError, messageOf } from "../protocol/errors.js";
import { parseValue, readDocument } from "../settings/documents.js";
import { readText } from "../settings/source.js";
import { baselineSchema } from "./baseline/format.js";
import { recordingOf } from "./baseline/read.js";
import {
  type Capture,
  captureSchema,
  envelopeSchema,
  NOTHING_SEEN,
  observationSchema,
  type PartialCapture,
  type Recording,
  SCHEMA_VERSION,
} from "./format.js";
import { LOWEST_EPHEMERAL_PORT } from "./normalize.js";

/** A capture, the `details` of a failed one, or the path of either or of a baseline. */
export type CaptureSource = Capture | PartialCapture | string;

const NO_CAPTURE = "this is not a capture. `hawser capture` makes one from a scenario";
const versionSchema = z.object({ schemaVersion: z.int(NO_CAPTURE).min(1) }, NO_CAPTURE);

const partialSchema = envelopeSchema.extend({
  failure: z.object({ code: z.string(), message: z.string() }),
  partialObservation: z.record(z.string(), z.object({ value: z.unknown().optional() })),
});

export function readCapture(source: CaptureSource): Recording {
  const isFile = typeof source === "string";
  const value: unknown = isFile ? readFile(source) : source;
  const check = <T>(schema: z.ZodType<T>, checked: unknown): T =>
    isFile ? parseValue(schema, checked, `capture ${source}`, "invalid_file") : parseValue(schema, checked, "capture");
  const { schemaVersion } = check(versionSchema, value);
  if (schemaVersion > SCHEMA_VERSION) {
    throw new HawserError(
      "version_mismatch",
      `${isFile ? source : "The capture"} has format ${schemaVersion}, and this Hawser reads up to ${SCHEMA_VERSION}. Upgrade Hawser.`,
    );
  }
  if (isFile && "baseline" in Object(value)) return recordingOf(readDocument(source, baselineSchema));
  if (!("partialObservation" in Object(value))) return upgraded(check(captureSchema, value));

  const { partialObservation, ...envelope } = check(partialSchema, value);
  const seen = Object.entries(partialObservation).flatMap(([name, part]) =>
    part.value === undefined ? [] : [[name, part.value]],
  );
  return upgraded({ ...envelope, ...NOTHING_SEEN, ...check(observationSchema.partial(), Object.fromEntries(seen)) });
}

/** Format 1 took every port from 1024 up for the system's choice. */
function upgraded(recording: Recording): Recording {
  if (recording.schemaVersion > 1) return recording;
  const ports = recording.identifiers.ports.filter((port) => port >= LOWEST_EPHEMERAL_PORT);
  return { ...recording, identifiers: { ...recording.identifiers, ports } };
}

function readFile(path: string): unknown {
  const text = readText(path);
  try {
    // A capture can be large, and this is many times faster than the parsers that know comments and places.
    return JSON.parse(text);
  } catch {
    return readDocument(path, z.unknown());
  }
}

/** Saves it as JSON with one frame, screen or other entry on each line, which keeps a file under version control reviewable. */
export function writeCapture(path: string, capture: Capture | PartialCapture): void {
  const entries = Object.entries(capture).map(([key, value]) => {
    const isList = Array.isArray(value) && value.length > 0;
    const json = isList
      ? `[\n    ${value.map((item) => JSON.stringify(item)).join(",\n    ")}\n  ]`
      : JSON.stringify(value);
    return `  "${key}": ${json}`;
  });
  replaceFile(path, `{\n${entries.join(",\n")}\n}\n`);
}

/** An earlier file of that name survives a write that fails. */
export function replaceFile(path: string, text: string): void {
  const draft = `${path}.${process.pid}.tmp`;
  try {
    // A device such as /dev/stdout is written to, never replaced.
    if (lstatSync(path, { throwIfNoEntry: false })?.isFile() === false) {
      writeFileSync(path, text);
      return;
    }
    mkdirSync(dirname(path), { recursive: true });
    try {
      writeFileSync(draft, text);
      renameSync(draft, path);
    } finally {
      rmSync(draft, { force: true });
    }
  } catch (cause) {
    throw new HawserError("invalid_params", `Cannot write ${path}: ${messageOf(cause)}`, { cause });
  }
}

export function refuseOverwriting(output: string, inputs: readonly string[]): void {
  if (inputs.some((input) => resolve(input) === resolve(output))) {
    throw new HawserError("invalid_params", `${output} is also an input, and would be lost. Save under another name.`);
  }
}

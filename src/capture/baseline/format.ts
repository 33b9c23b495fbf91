// A baseline is the part of a capture that is behaviour, as normalized text: no time, pid or path of the run is in it,
// so recording it again gives the same file. What is as by default is left out.
import { z } from "zod";
import { FILE_CHANGES, observationSchema, SCHEMA_VERSION } from "../format.js";
import { scenarioSchema } from "../scenario.js";

/** YAML has a notation for a text of many lines. In JSON it is a list of them, so that a diff shows which one changed. */
const text = z.union([z.string(), z.array(z.string()).transform((lines) => lines.join("\n"))]);
const { exit, interactions, terminalMode, binaryDigests, files } = observationSchema.shape;
const file = files.shape.created.element;

export const baselineSchema = z.strictObject({
  schemaVersion: z.literal(SCHEMA_VERSION),
  baseline: z.literal(true),
  scenario: scenarioSchema,
  exit,
  /** Of each step, unless all were done. */
  outcomes: z.array(interactions.element.shape.outcome).optional(),
  files: z
    .array(
      z.strictObject({
        change: z.enum(FILE_CHANGES),
        path: z.string(),
        type: file.shape.type.default("file"),
        /** Where the run set it. */
        mode: z.string().optional(),
      }),
    )
    .default([]),
  leftovers: z.array(z.string()).default([]),
  modesLeftOn: z.array(z.string()).default([]),
  title: z.string().default(""),
  links: z.array(z.string()).default([]),
  terminalMode: terminalMode.unwrap().default({ echo: true, cooked: true }),
  /** On a terminal, with a mark wherever the style changes. */
  output: text.default(""),
  stdout: text.default(""),
  stderr: text.default(""),
  binaryDigests: binaryDigests.default({}),
  screens: z
    .array(
      z.strictObject({
        /** The step that was about to run, from 1. The last screen has none. */
        step: z.int().min(1).optional(),
        checkpoint: z.string().optional(),
        /** Only on the alternate screen. On the normal one it depends on how long a path is. */
        cursor: z.strictObject({ x: z.int().min(0), y: z.int().min(0) }).optional(),
        /** This many lines come first, as on the screen before. */
        linesAsBefore: z.int().min(0).default(0),
        text: text.optional(),
      }),
    )
    .default([]),
  /** Of the files that were created or modified, in their order. */
  contents: z
    .array(
      file
        .pick({ path: true, sha256: true, normalizedSha256: true, masked: true })
        .extend({ text: text.optional() })
        .strict(),
    )
    .default([]),
});

export type BaselineInput = z.input<typeof baselineSchema>;
export type Baseline = z.output<typeof baselineSchema>;

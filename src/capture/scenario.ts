import { constants } from "node:os";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { resolveWorkdir } from "../engine/environment.js";
import { messageOf } from "../protocol/errors.js";
import { MIB } from "../protocol/limits.js";
import { parseValue, readDocument } from "../settings/documents.js";
import { typedText as text } from "../settings/typed-text.js";
import { encodeKeys } from "../terminal/keys.js";
import { compilePattern } from "../text/pattern.js";
import { PRESET_NAMES } from "./presets.js";

const ACTIONS = ["submit", "write", "paste", "keys", "eof", "resize", "signal", "checkpoint"] as const;
const INPUT_ACTIONS: readonly Action[] = ["submit", "write", "paste", "keys", "eof"];
export const STEP_KINDS = ["waitFor", ...ACTIONS] as const;
export type Action = (typeof STEP_KINDS)[number];

/** Stands for sensitive input in a stored scenario. */
export const HIDDEN_INPUT = "[REDACTED:input]";

const TEXT_KEYS = [
  "argv",
  "command",
  "env",
  "waitFor",
  "submit",
  "write",
  "paste",
  "keys",
  "checkpoint",
  "replacement",
];
/** In JSON a byte can take six characters, raw and again normalized, and the file must fit in one string. */
const MOST_OUTPUT_BYTES = 32 * MIB;

const seconds = z.number().min(0).max(86_400);

function accepted(check: (value: string) => unknown): (value: string, context: z.RefinementCtx) => void {
  return (value, context) => {
    try {
      if (value !== HIDDEN_INPUT) check(value);
    } catch (error) {
      context.addIssue(messageOf(error));
    }
  };
}

const variableName = z.string().regex(/^[^=\0]+$/, "a variable's name cannot hold =");
export const presetsSchema = z.array(z.enum(PRESET_NAMES));

const cols = z.int().min(2).max(1000);
const rows = z.int().min(1).max(1000);

const stepSchema = z
  .strictObject({
    waitFor: text.optional(),
    atMs: z.number().min(0).max(86_400_000).optional(),
    submit: text
      .nullable()
      .transform((value) => value ?? "")
      .optional(),
    write: text.optional(),
    paste: text.optional(),
    keys: z.array(text.superRefine(accepted((name) => encodeKeys([name])))).optional(),
    eof: z.literal(true).optional(),
    resize: z.strictObject({ cols, rows }).optional(),
    signal: z
      .string()
      .refine((name) => Object.hasOwn(constants.signals, name), "expected a signal's name, such as SIGINT")
      .optional(),
    checkpoint: text.optional(),
    sensitive: z.boolean().optional(),
  })
  .superRefine((step, context) => {
    const actions = ACTIONS.filter((action) => step[action] !== undefined);
    if (actions.length > 1) context.addIssue(`a step does one thing, but this has ${actions.join(" and ")}`);
    if (actions.length === 0 && step.waitFor === undefined)
      context.addIssue(`a step needs one of ${STEP_KINDS.join(", ")}`);
  });

export const scenarioSchema = z
  .strictObject({
    argv: z.array(text).min(1).optional(),
    command: text.optional(),
    fixture: z.string().min(1).optional(),
    workdir: z.string().min(1).optional(),
    base: z.string().min(1).optional(),
    env: z.record(variableName, text.nullable()).default({}),
    inheritEnv: z.array(variableName).optional(),
    terminal: z
      .union([z.boolean(), z.strictObject({ cols: cols.default(80), rows: rows.default(24) })])
      .default(true)
      .transform((terminal) => (terminal === true ? { cols: 80, rows: 24 } : terminal)),
    steps: z.array(stepSchema).default([]),
    watch: z.array(z.string().min(1)).optional(),
    ignore: z.array(z.string().min(1)).default([".git/index"]),
    normalize: z
      .strictObject({
        pids: z.boolean().default(true),
        ports: z.boolean().default(true),
        paths: z.boolean().default(true),
        presets: presetsSchema.default([]),
        patterns: z
          .array(
            z.strictObject({ pattern: z.string().min(1).superRefine(accepted(compilePattern)), replacement: text }),
          )
          .default([]),
      })
      .prefault({}),
    limits: z
      .strictObject({
        outputBytes: z.int().min(1).max(MOST_OUTPUT_BYTES).default(16_000_000),
        files: z.int().min(1).default(100_000),
      })
      .prefault({}),
    timeoutSec: seconds.default(30),
    idleTimeoutSec: seconds.optional(),
  })
  .superRefine((scenario, context) => {
    const refuse = (message: string, ...path: PropertyKey[]): void =>
      context.addIssue({ code: "custom", message, path });
    if (!scenario.argv && !scenario.command) refuse("a scenario needs argv or command");
    if (scenario.argv && scenario.command !== undefined) refuse("give argv or command, not both", "command");
    if (scenario.fixture && scenario.workdir) refuse("give fixture or workdir, not both", "workdir");
    if (scenario.inheritEnv && !scenario.fixture)
      refuse("needs a fixture: without one the program inherits every variable", "inheritEnv");
    for (const [index, step] of scenario.steps.entries()) {
      const action = actionOf(step);
      if (scenario.terminal === false && (action === "resize" || action === "checkpoint")) {
        refuse("needs a terminal, but terminal is false", "steps", index, action);
      }
    }
  });

/** A scenario as it is written. */
export type ScenarioInput = z.input<typeof scenarioSchema>;
/** A scenario with its defaults filled in. */
export type Scenario = z.output<typeof scenarioSchema>;
export type Step = z.output<typeof stepSchema>;

export function actionOf(step: Step): Action {
  return ACTIONS.find((action) => step[action] !== undefined) ?? "waitFor";
}

export function isInput(step: Step): boolean {
  return INPUT_ACTIONS.includes(actionOf(step));
}

export function describeStep(step: Step): string {
  const action = actionOf(step);
  return action === "eof" ? action : `${action} ${JSON.stringify(step[action])}`;
}

export function watchedPaths(scenario: Scenario): string[] {
  return scenario.watch ?? (scenario.fixture ? ["."] : []);
}

/** Checks a scenario, or reads it from a file, and makes its directories absolute. */
export function loadScenario(source: ScenarioInput | string, cwd: string = process.cwd()): Scenario {
  if (typeof source !== "string") return anchor(parseValue(scenarioSchema, source, "scenario"), cwd);
  const path = resolve(cwd, source);
  return anchor(readDocument(path, scenarioSchema, TEXT_KEYS), dirname(path));
}

function anchor(scenario: Scenario, directory: string): Scenario {
  const base = resolveWorkdir(scenario.base ?? ".", directory, {});
  if (scenario.fixture) return { ...scenario, base, fixture: resolveWorkdir(scenario.fixture, base, {}) };
  return { ...scenario, base, workdir: resolveWorkdir(scenario.workdir ?? ".", base, {}) };
}

import { dirname, isAbsolute, join } from "node:path";
import { z } from "zod";
import { messageOf } from "../protocol/errors.js";
import { readDocument } from "../settings/documents.js";
import { typedText } from "../settings/typed-text.js";
import { compilePattern } from "../text/pattern.js";
import { DEFAULT_WATCH } from "./programs.js";
import { type Blocker, hasEvidence } from "./records.js";

export interface Step {
  name: string;
  /** A shell command line, or a program and its arguments. */
  command: string | string[];
  /** It runs on through the later steps, and is stopped when the audit ends. */
  background?: boolean;
  /** The next step waits until this background step prints a match of this pattern, or listens on this port. */
  untilOutput?: string;
  untilPort?: number;
  /** Default 1,800; 0 is none. For a background step it bounds the wait for `until…`. */
  timeoutSec?: number;
  workdir?: string;
  env?: Record<string, string>;
}

export interface Plan {
  /** Names of programs. A path also tells `mask` of a copy that is not on `PATH`. */
  watch?: string[];
  steps: Step[];
  /** The known launches, or the path of a file that lists them. */
  blockers?: Blocker[] | string;
  mask?: boolean;
  passThrough?: boolean;
}

type Complain = (message: string, ...path: PropertyKey[]) => void;

const TEXT_KEYS = [
  ...["name", "command", "untilOutput", "workdir", "env"],
  ...["id", "feature", "origin", "owner", "callSite", "step", "notExercisedReason", "match", "failure"],
];

const text = typedText.pipe(z.string().regex(/\S/, "must not be blank"));
// One file may spell an accent as one character, and the other as two.
const stepName = text.transform((name) => name.normalize());
const argument = typedText.pipe(z.string().regex(/^[^\0]*$/, "must not hold a NUL byte"));
const program = z.string().regex(/^([^\0]*\/)?(?!\.\.?$)[^\0\s,/]+$/, "expected the name or path of one program");
const evidence = z.enum(["spawn", "failure"]);
const pattern = text.superRefine((source, context) => {
  try {
    compilePattern(source);
  } catch (error) {
    complainTo(context)(messageOf(error));
  }
});
const remark = typedText.optional();

const stepSchema = z
  .strictObject({
    name: stepName,
    command: z.union([argument.pipe(z.string().regex(/\S/, "must not be blank")), z.array(argument).min(1)]),
    background: z.boolean().optional(),
    untilOutput: pattern.optional(),
    untilPort: z.int().min(1).max(65_535).optional(),
    timeoutSec: z.number().min(0).max(2_000_000).optional(),
    workdir: text.optional(),
    env: z.record(z.string().regex(/^[^=\0]+$/, "is not the name of a variable"), argument).optional(),
  })
  .superRefine((step, context) => {
    for (const key of ["untilOutput", "untilPort"] as const) {
      if (step[key] !== undefined && !step.background) complainTo(context)("needs background: true", key);
    }
  });

const blockerSchema = z
  .strictObject({
    id: text,
    feature: remark,
    origin: remark,
    owner: remark,
    callSite: remark,
    step: stepName.nullable(),
    notExercisedReason: text.optional(),
    evidence: z.union([evidence, z.array(evidence).min(1)]),
    match: z.strictObject({ stack: z.array(text).optional(), argv: z.array(text).optional() }).optional(),
    failure: text.optional(),
  })
  .superRefine((blocker, context) => {
    const complain = complainTo(context);
    if (hasEvidence(blocker, "spawn") && !blocker.match?.stack?.length && !blocker.match?.argv?.length) {
      complain("would accept every launch; give it a stack or argv string", "match");
    }
    if (hasEvidence(blocker, "failure") && !blocker.failure) complain("required with failure evidence", "failure");
    if (blocker.step === null && !blocker.notExercisedReason) {
      complain("required where step is null", "notExercisedReason");
    }
  });

export const planSchema = z
  .strictObject({
    watch: z
      .array(program)
      .min(1)
      .default(() => [...DEFAULT_WATCH]),
    steps: z.array(stepSchema).min(1),
    blockers: z.union([z.string().min(1), z.array(blockerSchema)]).nullish(),
    mask: z.boolean().optional(),
    passThrough: z.boolean().optional(),
  })
  .superRefine(({ steps, blockers }, context) => {
    refuseDuplicates(steps, "name", complainTo(context, "steps"));
    if (Array.isArray(blockers)) checkBlockers(blockers, steps, complainTo(context, "blockers"));
  });

/** The path of a blocker file in a plan is relative to the plan. */
export function readPlan(file: string): Plan {
  const { blockers, ...plan } = readDocument(file, planSchema, TEXT_KEYS);
  const isRelative = typeof blockers === "string" && !isAbsolute(blockers);
  return { ...plan, blockers: isRelative ? join(dirname(file), blockers) : (blockers ?? undefined) };
}

/** A blocker file is a list, or has one under `blockers`. */
export function readBlockers(file: string, steps: Step[]): Blocker[] {
  const list = z
    .array(blockerSchema)
    .superRefine((blockers, context) => checkBlockers(blockers, steps, complainTo(context)));
  const schema = z.union([list, z.strictObject({ blockers: list.nullable() })]).nullable();
  const content = readDocument(file, schema, TEXT_KEYS);
  return (Array.isArray(content) ? content : content?.blockers) ?? [];
}

function checkBlockers(blockers: Blocker[], steps: Step[], complain: Complain): void {
  refuseDuplicates(blockers, "id", complain);
  const names = new Set(steps.map(({ name }) => name));
  blockers.forEach(({ step }, at) => {
    if (step === null || names.has(step)) return;
    complain(`unknown step ${JSON.stringify(step)} (the steps are ${[...names].join(", ")})`, at, "step");
  });
}

function refuseDuplicates<Key extends string>(items: Record<Key, string>[], key: Key, complain: Complain): void {
  const seen = new Set<string>();
  items.forEach((item, at) => {
    if (seen.has(item[key])) complain(`duplicate ${key} ${JSON.stringify(item[key])}`, at, key);
    seen.add(item[key]);
  });
}

function complainTo(context: z.RefinementCtx, ...parent: PropertyKey[]): Complain {
  return (message, ...path) => context.addIssue({ code: "custom", message, path: [...parent, ...path] });
}

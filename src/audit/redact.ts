import { type Plan, redactorOf } from "../engine/plan.js";
import type { Attempt } from "./records.js";

type RedactWords = (words: string[]) => string[];

/** Knows the secrets of every step, since a background step's launches count to later ones. */
export function wordsRedactor(plans: Plan[]): RedactWords {
  const distinct = new Map(plans.map((plan) => [JSON.stringify(plan.secrets), plan]));
  const redactors = [...distinct.values()].map(redactorOf);
  return (words) => redactors.reduce((partly, redactor) => redactor.words(partly), words);
}

/** Redacts every recorded text of an attempt. The arguments of a command go together: `--password PW`. */
export function redactAttempt({ step, ...recorded }: Attempt, redact: RedactWords): Attempt {
  const replacer = function (this: unknown, _: string, value: unknown): unknown {
    if (Array.isArray(value) && typeof value[0] === "string") return redact(value);
    // An ancestor's command line has a NUL byte after each argument.
    return typeof value === "string" && !Array.isArray(this) ? redact(value.split("\0")).join("\0") : value;
  };
  return { step, ...JSON.parse(JSON.stringify(recorded, replacer)) };
}

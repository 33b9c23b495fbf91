import type { Environment } from "../process/backend.js";
import { createRedactor, type RedactSetting } from "../secrets/redactor.js";
import type { Attempt } from "./records.js";

/** Knows the secrets of every step, since a background step's launches count to later ones. */
export function textRedactor(redact: RedactSetting | undefined, environments: Environment[]): (text: string) => string {
  const distinct = new Map(environments.map((env) => [JSON.stringify(env), env]));
  const redactors = [...distinct.values()].map((env) => createRedactor({ redact, env }));
  return (text) => redactors.reduce((partly, redactor) => redactor.text(partly), text);
}

/** Redacts every recorded text of an attempt. */
export function redactAttempt({ step, ...recorded }: Attempt, redact: (text: string) => string): Attempt {
  // A command line is redacted one argument at a time, as `argv` is.
  const reviver = (_: string, value: unknown) =>
    typeof value === "string" ? value.split("\0").map(redact).join("\0") : value;
  return { step, ...JSON.parse(JSON.stringify(recorded), reviver) };
}

import { variableOf } from "./assigned-secrets.js";
import type { Haystack } from "./rules/haystack.js";
import type { Finding } from "./secret-scanner.js";

/** Withdraws the findings that are no secrets to this host. */
export type Exceptions = (findings: Finding[], hay: Haystack) => void;

/** For `redact.except`: whatever is in the value of one of these names, in a text or in the job's environment. */
export function exceptionsFor(names: string[], env: Record<string, string | undefined>): Exceptions {
  const values = Object.entries(env)
    .filter(([key]) => names.includes(variableOf(key)))
    .map(([, value = ""]) => Buffer.from(value).toString("latin1"));
  const choices = names.map((name) => name.replace(/\W/g, "\\$&")).join("|");
  const assignment = new RegExp(String.raw`(?<![\w-])(?:${choices})["']?[ \t]*[=:][ \t]*["']?[^\s"',;&]*$`);
  return (findings, hay) => {
    for (const finding of findings) {
      const { start, end } = finding;
      if (start === end) continue;
      const text = hay.text(start, end);
      if (values.some((value) => value.includes(text)) || assignment.test(hay.before(start))) finding.end = start;
    }
  };
}

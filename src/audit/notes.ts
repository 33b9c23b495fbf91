import type { Step } from "./plan.js";
import { lastName } from "./programs.js";

/** What a reader of the verdict should know of how the audit was set up, a sentence or two each. */
export function notesOn(steps: readonly Step[], watch: readonly string[], mask: boolean): string[] {
  const names = new Set(watch.map(lastName));
  const last = steps.at(-1);
  const notes = [
    mask
      ? "A copy of a watched program that is not among the masked files was seen only where Bun or Node launched it."
      : "Nothing was masked. A launch by a path, or with a PATH that does not begin with the sentinels, was seen only where Bun or Node made it. Use --mask to see the rest.",
    process.platform !== "linux" && "This system has no /proc, so the only ancestor of a launch is its parent.",
    last?.background &&
      (last.untilOutput ?? last.untilPort) === undefined &&
      `Step ${last.name} is the last and runs in the background, so it was stopped as soon as it began.`,
    ...steps.map(
      ({ name, command }) =>
        Array.isArray(command) &&
        names.has(lastName(command[0] ?? "")) &&
        `Step ${name} runs ${command[0]} itself. That is the program under audit, so it ran and does not count as a launch.`,
    ),
  ];
  return notes.filter((note) => typeof note === "string");
}

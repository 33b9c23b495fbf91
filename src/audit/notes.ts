import type { Step } from "./plan.js";
import { lastName, mentionsOf } from "./programs.js";
import type { Attempt, TraceRecord } from "./records.js";

const COMMANDS_NAMED = 5;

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

/** A shell can set its own `PATH`. Without a mask, a program that it then runs looks like one that it never reached. */
export function notesOnUnseen(traces: TraceRecord[], attempts: Attempt[], watch: readonly string[]): string[] {
  const watched = new Set(watch.map(lastName));
  const explained = new Set(attempts.map(({ trace }) => trace));
  const notes = traces.flatMap((trace) =>
    explained.has(trace)
      ? []
      : mentionsOf(trace.cmd, watched)
          .filter(({ isCommand }) => isCommand)
          .map(
            ({ program }) =>
              `A shell command has ${program} in it, but no sentinel ran (${trace.stack.find((frame) => !frame.includes("node:")) ?? "no stack"}). Either the shell did not get there, or it changed PATH. --mask tells which.`,
          ),
  );
  return [...new Set(notes)].slice(0, COMMANDS_NAMED);
}

import { formatBytes } from "../protocol/limits.js";
import { shellQuote } from "../protocol/quote.js";
import { showControls } from "./compare/lines.js";
import type { Recording } from "./format.js";
import { describeExit, FILE_CHANGES } from "./format.js";
import { type Scenario, watchedPaths } from "./scenario.js";

export function commandOf({ command, argv = [] }: Scenario): string {
  return command ?? argv.map(shellQuote).join(" ");
}

/** A run in a few phrases: how it ended, and how much was seen. */
export function factsOf({
  exit,
  durationMs,
  retention,
  interactions,
  files,
  processes,
  scenario,
  baseline,
}: Recording): string[] {
  const done = interactions.filter(({ outcome }) => outcome === "done").length;
  const leftovers = processes.filter(({ leftover }) => leftover).length;
  const changes = FILE_CHANGES.filter((change) => files[change].length > 0).map(
    (change) => `${files[change].length} ${change}`,
  );
  const noChange = files.unverified.length > 0 ? "not verified" : "no change";
  const duration = durationMs < 1000 ? `${Math.round(durationMs)} ms` : `${(durationMs / 1000).toFixed(1)} s`;
  return [
    exit ? describeExit(exit) : "no exit was seen",
    ...(baseline ? ["a baseline"] : [duration, `${formatBytes(retention.observedBytes)} of output`]),
    interactions.length > 0 && `${done} of ${interactions.length} steps`,
    `files: ${watchedPaths(scenario).length > 0 ? changes.join(", ") || noChange : "not watched"}`,
    leftovers > 0 && `${leftovers} left running`,
  ].filter((fact) => fact !== false);
}

/** What makes a capture less than the whole truth, and what it left behind. */
export function warningsOf({ failure, retention, files, cleanup }: Recording): string[] {
  const dropped = retention.observedBytes - retention.retainedBytes;
  return [
    ...(failure ? [`This capture is partial. ${failure.message.split("\n")[0]}`] : []),
    ...(retention.truncated
      ? [`The last ${formatBytes(dropped)} of output were dropped. Raise limits.outputBytes to keep them.`]
      : []),
    ...files.unverified.map((reason) => `File changes may be missing: ${reason}`),
    ...Object.values(cleanup).flatMap(({ status, reason }) =>
      status === "failed" ? [`Cleanup failed: ${reason}`] : [],
    ),
  ].map(showControls);
}

export function summarize(recording: Recording): string {
  return [factsOf(recording).join(" · "), ...warningsOf(recording)].join("\n");
}

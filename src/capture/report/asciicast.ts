import type { Recording } from "../format.js";
import { rawText } from "../format.js";
import { initialSize, type Played, playback } from "../playback.js";
import { commandOf } from "../summary.js";

/** The run as asciicast v3, where each event has the seconds since the one before. */
export function toAsciicast(recording: Recording): string {
  const events: [atMs: number, code: string, data: string][] = [];
  for (const played of playback(recording)) {
    const event = eventOf(played);
    if (event) events.push([played.atMs, ...event]);
  }
  if (recording.exit) events.push([recording.durationMs, "x", String(recording.exit.code)]);

  const header = {
    version: 3,
    term: { ...initialSize(recording), type: "xterm-256color" },
    command: commandOf(recording.scenario),
  };
  const lines = events.map(([atMs, code, data], index) => {
    const sincePrevious = Math.max(0, Math.round(atMs) - Math.round(events[index - 1]?.[0] ?? 0));
    return [sincePrevious / 1000, code, data];
  });
  return [header, ...lines].map((line) => `${JSON.stringify(line)}\n`).join("");
}

function eventOf({ frame, step }: Played): [code: string, data: string] | undefined {
  // Output to a pipe lacks the carriage returns that a terminal's driver adds.
  if (frame) return ["o", frame.stream ? rawText([frame]).replaceAll("\n", "\r\n") : rawText([frame])];
  if (step.resize) return ["r", `${step.resize.cols}x${step.resize.rows}`];
  return step.checkpoint === undefined ? undefined : ["m", step.checkpoint];
}

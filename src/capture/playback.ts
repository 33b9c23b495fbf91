import type { Size } from "../terminal/history.js";
import type { Frame, Recording } from "./format.js";
import type { Step } from "./scenario.js";

export type Played = { atMs: number; frame: Frame; step?: undefined } | { atMs: number; step: Step; frame?: undefined };

/** The output, and the steps that were carried out, in the order in which they happened. */
export function* playback({ journal, frames, interactions, scenario }: Recording): Iterable<Played> {
  for (const { kind, index = -1, atMs } of journal) {
    const frame = kind === "frame" && frames[index];
    const step = kind === "interaction" && interactions[index]?.outcome === "done" && scenario.steps[index];
    if (frame) yield { atMs, frame };
    if (step) yield { atMs, step };
  }
}

export function initialSize({ scenario }: Pick<Recording, "scenario">): Size {
  return scenario.terminal || { cols: 80, rows: 24 };
}

import type { Steps } from "../protocol/slices.js";

/** What a reader sees in a secret's place. */
export function markerOf(kind: string): string {
  return `[REDACTED:${kind}]`;
}

/** A marker in a text, with the rest of its line on either side. */
export interface PlacedMarker {
  kind: string;
  before: string;
  after: string;
}

export const MARKER: RegExp = /\[REDACTED(?::([a-z-]{1,32}))?\]\**/g;
const CONTEXT = 80;

/** Far quicker than `markersIn`. */
export function mayHoldMarker(source: string | Buffer): boolean {
  return source.includes("[REDACTED");
}

/** On a screen a marker is padded with stars, and may have lost its kind. */
export function markersIn(source: string | Buffer): PlacedMarker[] {
  return [...eachMarker(source)];
}

function* eachMarker(source: string | Buffer): Generator<PlacedMarker> {
  if (!mayHoldMarker(source)) return;
  const text = source.toString();
  for (const { 0: marker, 1: kind = "", index } of text.matchAll(MARKER)) {
    const end = index + marker.length;
    const before = text.slice(Math.max(0, index - CONTEXT), index).split(/[\r\n]/);
    yield { kind, before: before.at(-1) ?? "", after: text.slice(end, end + CONTEXT).split(/[\r\n]/)[0] ?? "" };
  }
}

/** Why a write that holds a marker is refused, and what to do. */
export function markerRefusal({ kind, before }: PlacedMarker): string {
  const shown = `${before.trimStart().slice(-40)}${kind ? markerOf(kind) : "[REDACTED]"}`;
  return (
    `${JSON.stringify(shown)} holds a marker that was shown in place of a secret, and is not the real value. ` +
    "Leave that value where it is: edit only the text around it, refer to it by its variable or file, or ask the user."
  );
}

export const MARKER_NOTE = "[REDACTED:…] hides a secret that is intact at its source. Never write the marker back.";

/** How the markers in these texts stand: for each way, the first that does. */
export type Placements = Map<string, PlacedMarker>;

export function* placementsIn(sources: (string | Buffer)[]): Steps<Placements> {
  const placements: Placements = new Map();
  for (const source of sources) {
    // In a replacement for `sed`, the brackets may come escaped.
    for (const marker of eachMarker(source.toString().replace(/(\[REDACTED[:a-z-]{0,33})\\+\]/g, "$1]"))) {
      const key = marker.kind + neighbourOf(marker);
      if (!placements.has(key)) placements.set(key, marker);
      yield;
    }
  }
  return placements;
}

/** One of `sent` that stands as a marker in `shown` does. Whoever sends that back takes it for the value. */
export function* repeatedMarker(sent: Placements, shown: string[]): Steps<PlacedMarker | undefined> {
  for (const text of shown) {
    for (const marker of eachMarker(text)) {
      const neighbour = neighbourOf(marker);
      // A screen may have shown it without its kind.
      const repeated = sent.get(marker.kind + neighbour) ?? sent.get(neighbour);
      if (repeated) return repeated;
      yield;
    }
  }
  return undefined;
}

/** Quotes, escapes and spacing change on the way into a command, so only a word counts: the one before, or else after. */
function neighbourOf({ before, after }: PlacedMarker): string {
  // `printf` starts a line with an escape, and what `cat -n` or `grep -n` puts before a line is no part of it.
  const word = /(\w+)\W*$/.exec(before.replace(/^.*\\n|^\s*\d+\t|^\S*\d:(?=\s*$)/, ""))?.[1];
  return word === undefined ? `>${/^\W*(\w+)/.exec(after.replace(/\\n.*/, ""))?.[1] ?? ""}` : `<${word}`;
}

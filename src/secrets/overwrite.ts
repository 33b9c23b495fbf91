import { markerRefusal, markersIn, type PlacedMarker } from "./markers.js";
import { createRedactor } from "./redactor.js";

/**
 * Why replacing `present` by `written` would put a marker in a secret's place, or nothing if it would not.
 * The two are a whole file before and after a write, or the old and the new text of one edit.
 */
export function markerOverwrite(present: string, written: string): string | undefined {
  const placeOf = ({ kind, before }: PlacedMarker): string => `${kind} ${before.trim()}`;
  const markers = markersIn(written);
  if (markers.length === 0) return undefined;
  const old = new Set(markersIn(present).map(placeOf));
  const kept = new Set(linesOf(written));
  const lostLines = linesOf(present).filter((line) => !kept.has(line) && markersIn(line).length === 0);
  const lostKinds = new Set(
    createRedactor()
      .spans(present)
      .filter(({ start, end }) => !written.includes(present.slice(start, end)))
      .map(({ kind }) => kind),
  );
  // A secret that only its job knew has no form to find it by, so the line that the marker replaces tells.
  const replacesLine = ({ before, after }: PlacedMarker): boolean =>
    lostLines.some((line) => (before.trim() ? line.includes(before.trimStart()) : line.endsWith(after.trimEnd())));
  const marker = markers.find((each) => !old.has(placeOf(each)) && (lostKinds.has(each.kind) || replacesLine(each)));
  return marker && markerRefusal(marker);
}

function linesOf(text: string): string[] {
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

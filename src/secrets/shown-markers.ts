import { markerRefusal, markersIn, type PlacedMarker } from "./markers.js";

export const MARKER_NOTE =
  "[REDACTED:…] stands for a secret that is intact where it came from. Never write the marker back, in a file or a command.";

const MAX_PLACES = 4096;

/**
 * The markers that a scope's answers have shown, each by the word beside it. A reader who sends one back in the same
 * place takes it for the value. One in any other place, as in a search for markers, is meant as it is.
 */
export class ShownMarkers {
  readonly #places = new Set<string>();

  /** Notes the markers in `text` that `isMask` accepts, and tells whether there were any. */
  add(text: string, isMask: (kind: string) => boolean): boolean {
    const markers = markersIn(text).filter(({ kind }) => isMask(kind));
    for (const place of markers.map(placeOf)) {
      this.#places.delete(place);
      this.#places.add(place);
    }
    for (const oldest of this.#places) {
      if (this.#places.size <= MAX_PLACES) break;
      this.#places.delete(oldest);
    }
    return markers.length > 0;
  }

  /** Why a command or an input is refused, if it repeats one of them. */
  refusal(text: string): string | undefined {
    const repeated = markersIn(text).find((marker) => this.#places.has(placeOf(marker)));
    return repeated && markerRefusal(repeated);
  }
}

/** Quotes, escapes and spacing change on the way into a command, so only a word counts: the one before, or else after. */
function placeOf({ kind, before, after }: PlacedMarker): string {
  // What a diff, `cat -n` or `grep -n` puts before a line is no part of it, and `printf` starts a line with an escape.
  const line = before.replace(/^.*\\n|^\s*\d+\t|^\S*\d:(?=\s*$)/, "");
  const word = /(\w+)\W*$/.exec(line)?.[1];
  return word === undefined ? `${kind}>${/^\W*(\w+)/.exec(after.replace(/\\n.*/, ""))?.[1] ?? ""}` : `${word}<${kind}`;
}

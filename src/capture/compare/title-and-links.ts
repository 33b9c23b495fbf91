// A terminal shows these beside its rows, so no comparison of lines or screens sees them.
import { rawText } from "../format.js";
import { type Difference, lineDifference } from "./difference.js";
import type { Side } from "./side.js";

const TITLE = /\x1b\][02];([^\x07\x1b]*)/g;
const LINK = /\x1b\]8;[^;\x07\x1b]*;([^\x07\x1b]+)/g;
/** A link to a file names the machine that it is on. */
const FILE_HOST = /(?<=^file:\/\/)[^/]*/;

export interface TitleAndLinks {
  /** The window's title as it was last set. Earlier ones may tell progress by the clock. */
  title: string;
  /** The target of each link, once. */
  links: string[];
}

export function titleAndLinksOf({ baseline, frames, scenario }: Side): TitleAndLinks {
  if (baseline) return baseline;
  const output = scenario.terminal ? rawText(frames) : "";
  const found = (pattern: RegExp): string[] => Array.from(output.matchAll(pattern), ([, text = ""]) => text);
  return {
    title: found(TITLE).at(-1) ?? "",
    links: [...new Set(found(LINK).map((target) => target.replace(FILE_HOST, "")))],
  };
}

export function compareTitleAndLinks(a: Side, b: Side): Difference[] {
  const [ours, theirs] = [titleAndLinksOf(a), titleAndLinksOf(b)];
  const differ = (where: string, first: string[], second: string[]): Difference[] =>
    lineDifference(
      where,
      first.map((text) => ({ text, tokenize: a.tokenize })),
      second.map((text) => ({ text, tokenize: b.tokenize })),
    );
  return [...differ("window title", [ours.title], [theirs.title]), ...differ("links", ours.links, theirs.links)];
}

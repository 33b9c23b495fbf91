// A diff names every file, and then shows hunks: those of small changes first, then those that repeat an earlier one,
// then those of a very large change, and last those of a generated file.
import { KIB } from "../../protocol/limits.js";
import { each, type Steps } from "../../protocol/slices.js";
import { startOfLine } from "../../text/bytes.js";
import type { Span } from "../../text/pattern.js";
import type { LogView } from "../log-view.js";
import type { Entry } from "./entry.js";
import { COMMIT } from "./genre.js";
import type { Page } from "./page.js";
import { readEntries, startOfLineAt } from "./read.js";
import { isFirst } from "./seen.js";

interface Hunk {
  lines: number[];
  file: File;
  isNew: boolean;
}

interface File {
  isGenerated: boolean;
  /** The bytes of its new hunks. */
  size: number;
}

const GENERATED = /[.-]lock\b|\.(?:sum|snap|map|svg)\b|\.min\.|generated|\b(?:dist|vendor)\//;
const ONLY_COLOUR = /^(?:\x1b\[[\d;]*m)*$/;
const BLOCK = 256 * KIB;
/** Of the files in the middle of a large diff, this many are read, each this far. */
const MAX_FILES = 400;
const FILE_START = 2 * KIB;

/** The start of each file in `middle`. */
export function* siftFiles(view: LogView, middle: Span): Steps<Entry[]> {
  const spans: Span[] = [];
  for (const { position, bytes } of view.blocks(middle.start, middle.end, BLOCK)) {
    for (const heading of ["diff -", "+++ "]) {
      for (let at = bytes.indexOf(heading); at >= 0; at = bytes.indexOf(heading, at + 1)) {
        if (spans.length >= 2 * MAX_FILES) break;
        const start = startOfLine(bytes, at);
        if (!ONLY_COLOUR.test(bytes.toString("latin1", start, Math.min(at, start + 32)))) continue;
        const end = startOfLineAt(view, Math.min(middle.end, position + at + FILE_START));
        spans.push({ start: position + start, end });
      }
    }
    yield;
  }
  return yield* readEntries(view, spans, middle.start);
}

/** Gives whether every file is named. */
export function* fillWithDiff(page: Page, entries: Entry[], budget: number): Steps<boolean> {
  const names: number[] = [];
  const hunks: Hunk[] = [];
  const changes = new Set<string>();
  let file: File = { isGenerated: false, size: 0 };
  let hunk: Hunk | undefined;
  let isInHeading = false;
  yield* each(entries, (entry, index) => {
    const { text } = entry;
    const isPlainHeading = !isInHeading && text.startsWith("--- ") && entries[index + 1]?.text.startsWith("+++ ");
    const startsFile = isPlainHeading || /^(?:diff |Only in )/.test(text) || COMMIT.test(text);
    if (startsFile) {
      names.push(isPlainHeading ? index + 1 : index);
      file = { isGenerated: GENERATED.test(text), size: 0 };
      isInHeading = true;
    }
    if (startsFile || !hunk || entry.followsGap || (text.startsWith("@@") && !isInHeading)) {
      hunk = { lines: [], file, isNew: COMMIT.test(text) };
      hunks.push(hunk);
    }
    if (text.startsWith("@@")) isInHeading = false;
    hunk.lines.push(index);
    // A change of a number is a change, so only the very same line is a repeat.
    if (!isInHeading && /^[-+]/.test(text) && isFirst(changes, text)) hunk.isNew = true;
  });
  for (const { lines, file, isNew } of hunks) {
    if (isNew) file.size += lines.reduce((size, index) => size + (entries[index] as Entry).text.length, 0);
  }

  const unnamed = names.filter((index) => !page.add(index, budget));
  const rankOf = ({ file, isNew }: Hunk): number => {
    if (file.isGenerated) return 3;
    return file.size > budget ? 2 : Number(!isNew);
  };
  hunks.sort((a, b) => rankOf(a) - rankOf(b) || a.file.size - b.file.size);
  hunks.every(({ lines }) => lines.every((index) => page.add(index, budget)));
  return unnamed.length === 0;
}

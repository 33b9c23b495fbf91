import { FILE_CHANGES, type FileChange } from "../format.js";
import { watchedPaths } from "../scenario.js";
import { type Difference, lineDifference, valueDifference } from "./difference.js";
import { sameLine, splitLines } from "./lines.js";
import type { Findings, Side } from "./side.js";

type Entry = FileChange & { change: (typeof FILE_CHANGES)[number] };

export function compareFiles(a: Side, b: Side): Findings {
  const watched = ({ scenario }: Side): string =>
    JSON.stringify([watchedPaths(scenario).toSorted(), scenario.ignore.toSorted()]);
  if (watched(a) !== watched(b)) return { differences: [], doubts: ["the scenarios differ in watch or ignore"] };

  const doubts = [a, b].flatMap(({ name, files }) => files.unverified.map((reason) => `${name}: ${reason}`));
  const isComplete = ({ files, failure }: Side): boolean => files.unverified.length === 0 && !failure;
  const differences = pairUp(entriesOf(a), entriesOf(b)).flatMap(([ours, theirs]) => {
    if (ours && theirs) return a.failure || b.failure ? [] : compareFile(ours, theirs, a, b);
    if (!isComplete(ours ? b : a)) return [];
    return valueDifference((ours ?? theirs)?.path ?? "", ours && describe(ours), theirs && describe(theirs));
  });
  return { differences, doubts };
}

function entriesOf({ files }: Side): Entry[] {
  return FILE_CHANGES.flatMap((change) => files[change].map((file) => ({ ...file, change })));
}

/** By raw name first, and then by normalized name: `run.4242.log` is `run.<pid>.log` in both. */
function pairUp(a: Entry[], b: Entry[]): [Entry | undefined, Entry | undefined][] {
  const partners = new Map<Entry, Entry>();
  const unpaired = new Set(b);
  for (const nameOf of [(entry: Entry) => entry.rawPath ?? entry.path, (entry: Entry) => entry.path]) {
    const byName = new Map<string, Entry[]>();
    for (const entry of [...unpaired].reverse()) {
      const namesakes = byName.get(nameOf(entry)) ?? [];
      namesakes.push(entry);
      byName.set(nameOf(entry), namesakes);
    }
    for (const entry of a) {
      const partner = partners.has(entry) ? undefined : byName.get(nameOf(entry))?.pop();
      if (!partner) continue;
      partners.set(entry, partner);
      unpaired.delete(partner);
    }
  }
  return [
    ...a.map((entry): [Entry, Entry | undefined] => [entry, partners.get(entry)]),
    ...Array.from(unpaired, (entry): [undefined, Entry] => [undefined, entry]),
  ];
}

function compareFile(ours: Entry, theirs: Entry, a: Side, b: Side): Difference[] {
  if (ours.change === "deleted" && theirs.change === "deleted") return [];
  const outline = valueDifference(ours.path, describe(ours), describe(theirs));
  if (ours.type !== theirs.type || ours.change !== theirs.change) return outline;
  return [...outline, ...compareContent(ours, theirs, a, b)];
}

function compareContent(ours: Entry, theirs: Entry, a: Side, b: Side): Difference[] {
  const [first, second] = [ours.rawText ?? ours.text, theirs.rawText ?? theirs.text];
  if (first !== undefined && second !== undefined) {
    if (sameLine({ text: first, tokenize: a.tokenize }, { text: second, tokenize: b.tokenize })) return [];
    return lineDifference(ours.path, splitLines(first, a.tokenize), splitLines(second, b.tokenize));
  }
  if (ours.sha256 === theirs.sha256) return [];
  if (ours.normalizedSha256 && ours.normalizedSha256 === theirs.normalizedSha256) return [];
  const content = ({ size, sha256 }: Entry): string => `${size} bytes, SHA-256 ${sha256}`;
  return valueDifference(ours.path, content(ours), content(theirs));
}

function describe({ change, type, mode }: Entry): string {
  return change === "deleted" || type === "symlink" ? `${type} ${change}` : `${type} ${change}, mode ${mode}`;
}

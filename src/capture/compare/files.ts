import { FILE_CHANGES, type FileChange } from "../format.js";
import { holdsGitObjects } from "../git-objects.js";
import { maskedKinds, normalizeText } from "../normalize.js";
import { watchedPaths } from "../scenario.js";
import { type Difference, lineDifference, valueDifference } from "./difference.js";
import { sameLine, showControls, splitLines } from "./lines.js";
import { type Findings, maskedDoubt, type Side } from "./side.js";

const SECRET_FILES_NAMED = 10;

type Entry = FileChange & { change: (typeof FILE_CHANGES)[number] };

export function compareFiles(a: Side, b: Side): Findings {
  const watched = ({ scenario }: Side): string =>
    JSON.stringify([watchedPaths(scenario).toSorted(), scenario.ignore.toSorted()]);
  if (watched(a) !== watched(b)) return { differences: [], doubts: ["the scenarios differ in watch or ignore"] };

  const doubts = [a, b].flatMap(({ name, files }) => files.unverified.map((reason) => `${name}: ${reason}`));
  const isComplete = ({ files, failure }: Side): boolean => files.unverified.length === 0 && !failure;
  const [first, second] = [entriesOf(a), entriesOf(b)];
  const haveSameName = ({ rawPath: ours = "" }: Entry, { rawPath: theirs = "" }: Entry): boolean =>
    sameLine({ text: ours, tokenize: a.tokenize }, { text: theirs, tokenize: b.tokenize });
  const differences = pairUp(first, second, haveSameName).flatMap(([ours, theirs]) => {
    if (ours && theirs) return a.failure || b.failure ? [] : compareFile(ours, theirs, a, b);
    if (!isComplete(ours ? b : a)) return [];
    return valueDifference((ours ?? theirs)?.path ?? "", ours && describe(ours), theirs && describe(theirs));
  });
  const withSecrets = new Set([...pathsWithSecrets(first, a), ...pathsWithSecrets(second, b)]);
  return { differences, doubts: [...doubts, ...[...withSecrets].slice(0, SECRET_FILES_NAMED).map(maskedDoubt)] };
}

/** With names and texts normalized as this comparison asks, which may be more than the scenario did. */
export function entriesOf({ files, tokenize }: Side): Entry[] {
  return FILE_CHANGES.flatMap((change) =>
    files[change].flatMap((file) => {
      const { rawPath = file.path, rawText = file.text } = file;
      if (file.type === "directory" && holdsGitObjects(rawPath)) return [];
      const text = rawText && normalizeText(rawText, tokenize);
      return { ...file, change, rawPath, rawText, path: normalizeText(rawPath, tokenize), text };
    }),
  );
}

function pathsWithSecrets(entries: Entry[], { presets }: Side): string[] {
  if (presets.includes("secrets")) return [];
  const hasSecret = ({ change, masked, path, text = "" }: Entry): boolean =>
    change !== "deleted" && (masked || maskedKinds(`${path}\n${text}`, () => []).length > 0);
  return entries.filter(hasSecret).map(({ path }) => showControls(path));
}

/** By raw name first, and then by normalized name: `run.4242.log` is `run.<pid>.log` in both. Text tells namesakes apart. */
function pairUp(
  a: Entry[],
  b: Entry[],
  haveSameName: (a: Entry, b: Entry) => boolean,
): [Entry | undefined, Entry | undefined][] {
  const partners = new Map<Entry, Entry>();
  const unpaired = new Set(b);
  const namings: ((entry: Entry) => string)[] = [
    ({ rawPath, text, sha256 }) => `${rawPath}\0${text ?? sha256}`,
    ({ path, text, sha256 }) => `${path}\0${text ?? sha256}`,
    ({ rawPath = "" }) => rawPath,
    ({ path }) => path,
    // In a baseline, a number that only happened to be a pid has lost its digits.
    ({ path }) => path.replace(/<pid>|\d+/g, "\0"),
  ];
  for (const nameOf of namings) {
    const byName = new Map<string, Entry[]>();
    for (const entry of [...unpaired].reverse()) {
      const namesakes = byName.get(nameOf(entry)) ?? [];
      namesakes.push(entry);
      byName.set(nameOf(entry), namesakes);
    }
    for (const entry of a) {
      const namesakes = partners.has(entry) ? undefined : byName.get(nameOf(entry));
      const partner = namesakes?.at(-1);
      if (!partner || !haveSameName(entry, partner)) continue;
      namesakes?.pop();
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
  const [first, second] = [ours.rawText, theirs.rawText];
  if (first !== undefined && second !== undefined) {
    if (sameLine({ text: first, tokenize: a.tokenize }, { text: second, tokenize: b.tokenize })) return [];
    return lineDifference(ours.path, splitLines(first, a.tokenize), splitLines(second, b.tokenize));
  }
  if (ours.sha256 === theirs.sha256) return [];
  if (ours.normalizedSha256 && ours.normalizedSha256 === theirs.normalizedSha256) return [];
  const content = ({ size, sha256 }: Entry): string =>
    sha256 ? `SHA-256 ${sha256}${size === undefined ? "" : `, ${size} bytes`}` : "text, and no SHA-256";
  return valueDifference(ours.path, content(ours), content(theirs));
}

/** Nothing where the run left the mode as it was: a checkout's own modes depend on the machine. */
export function modeSet({ change, type, mode, before }: Entry): string | undefined {
  return change === "deleted" || type === "symlink" || before?.mode === mode ? undefined : mode;
}

function describe(entry: Entry): string {
  const mode = modeSet(entry);
  return `${entry.type} ${entry.change}${mode ? `, mode ${mode}` : ""}`;
}

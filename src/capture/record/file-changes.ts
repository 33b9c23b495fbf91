import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { MIB } from "../../protocol/limits.js";
import type { Redactor } from "../../secrets/redactor.js";
import { FILE_CHANGES, type FileChange, type FileChanges, type FileState } from "../format.js";
import { normalizeText, type Tokenizer } from "../normalize.js";
import { isText, type Snapshot, sha256 } from "./snapshot.js";

const LARGEST_NORMALIZED_FILE = 32 * MIB;
const REASONS_SHOWN = 10;

/** What differs between two snapshots, neither redacted nor normalized. */
export function changesBetween(before: Snapshot, after: Snapshot): FileChanges {
  const unreadable = new Map([...before.unreadable, ...after.unreadable]);
  const unverified = Array.from(unreadable, ([path, reason]) => `${path || "."} could not be read (${reason})`)
    .sort()
    .slice(0, REASONS_SHOWN);
  const exceededLimit = before.exceededLimit || after.exceededLimit;
  if (exceededLimit) unverified.push("more files are watched than limits.files allows");
  const isUnknown = (path: string): boolean =>
    exceededLimit || unreadable.has(path) || (path !== "" && isUnknown(path.replace(/\/?[^/]*$/, "")));

  const changes: FileChanges = { created: [], deleted: [], modified: [], unverified };
  for (const path of [...new Set([...before.files.keys(), ...after.files.keys()])].sort()) {
    const [old, current] = [before.files.get(path), after.files.get(path)];
    if (old && current) {
      const sameContent = old.sha256 === current.sha256 && (old.type !== "symlink" || old.text === current.text);
      if (sameContent && old.type === current.type && old.mode === current.mode) continue;
      changes.modified.push({
        path,
        ...(sameContent && old.text !== undefined && { text: old.text }),
        ...current,
        before: old,
      });
    } else if (isUnknown(path)) continue;
    else if (current) changes.created.push({ path, ...current });
    else if (old) changes.deleted.push({ path, ...old });
  }
  return changes;
}

/** The changes as they may be stored. */
export async function presentChanges(
  changes: FileChanges,
  cwd: string,
  redactor: Redactor,
  tokenize: Tokenizer,
): Promise<FileChanges> {
  const presentState = (state: FileState): FileState => {
    if (state.text === undefined) return state;
    const rawText = redactor.text(state.text);
    const text = normalizeText(rawText, tokenize);
    // The digest of a small file would let anyone test guesses at the secret in it.
    const digest = rawText !== state.text && state.sha256 && { sha256: sha256(rawText) };
    return { ...state, ...digest, text, ...(text !== rawText && { rawText }) };
  };
  const normalizedDigest = async ({ path, type, text, size = 0 }: FileChange): Promise<Partial<FileState>> => {
    if (type !== "file" || text !== undefined || size > LARGEST_NORMALIZED_FILE) return {};
    const bytes = await readFile(resolve(cwd, path));
    if (!isText(bytes)) return {};
    const raw = bytes.toString();
    const normalized = normalizeText(raw, tokenize);
    return normalized === raw ? {} : { normalizedSha256: sha256(normalized) };
  };

  const presented: FileChanges = {
    created: [],
    deleted: [],
    modified: [],
    unverified: changes.unverified.map((reason) => redactor.text(reason)),
  };
  for (const change of FILE_CHANGES) {
    for (const file of changes[change]) {
      const rawPath = redactor.text(file.path);
      const path = normalizeText(rawPath, tokenize);
      presented[change].push({
        ...file,
        ...presentState(file),
        ...(change !== "deleted" && (await normalizedDigest(file))),
        ...(file.before && { before: presentState(file.before) }),
        path,
        ...(path !== rawPath && { rawPath }),
      });
    }
  }
  return presented;
}

import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import { MIB } from "../../protocol/limits.js";
import type { Redactor } from "../../secrets/redactor.js";
import { FILE_CHANGES, type FileChanges, type FileState } from "../format.js";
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

/** The changes as they may be stored. No digest covers a secret, since it would let anyone test guesses at it. */
export async function presentChanges(
  changes: FileChanges,
  cwd: string,
  redactor: Redactor,
  tokenize: Tokenizer,
): Promise<FileChanges> {
  const presentState = ({ sha256: digest, ...state }: FileState): FileState => {
    if (state.text === undefined) return state;
    const rawText = redactor.text(state.text);
    const text = normalizeText(rawText, tokenize);
    const safeDigest = digest && { sha256: rawText === state.text ? digest : sha256(rawText) };
    return { ...state, ...safeDigest, text, ...(text !== rawText && { rawText }) };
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
      const isNotKept = change !== "deleted" && file.type === "file" && file.text === undefined;
      presented[change].push({
        ...presentState(file),
        ...(isNotKept && (await digestsOf(resolve(cwd, file.path), file.size ?? 0, redactor, tokenize))),
        ...(file.before && { before: presentState(file.before) }),
        path,
        ...(path !== rawPath && { rawPath }),
      });
    }
  }
  return presented;
}

/** For a file whose content is not kept. */
async function digestsOf(
  path: string,
  size: number,
  redactor: Redactor,
  tokenize: Tokenizer,
): Promise<Partial<FileState>> {
  const [original, masked] = [createHash("sha256"), createHash("sha256")];
  const chunks: Buffer[] = [];
  const add = (chunk: Buffer): void => {
    masked.update(chunk);
    if (size <= LARGEST_NORMALIZED_FILE) chunks.push(chunk);
  };
  for await (const chunk of createReadStream(path, { highWaterMark: MIB })) {
    original.update(chunk);
    add(redactor.push(chunk));
  }
  add(redactor.flush());

  const digest = masked.digest("hex");
  const bytes = Buffer.concat(chunks);
  const text = isText(bytes) ? bytes.toString() : "";
  const normalized = normalizeText(text, tokenize);
  return {
    sha256: digest,
    ...(digest !== original.digest("hex") && { masked: true }),
    ...(normalized !== text && { normalizedSha256: sha256(normalized) }),
  };
}

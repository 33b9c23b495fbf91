// Setting a host up takes back what an earlier run added, plans anew against the user's own settings, and applies
// that. All of it happens in a draft, so nothing is written unless every file parsed and every host could be planned.
import { existsSync, readdirSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { findProgram } from "../process/find-program.js";
import { parseJson } from "../settings/json.js";
import { type Applied, apply, holds, revert, settingAt } from "./changes.js";
import { type Difference, Draft, missingDirectories } from "./draft.js";
import type { Host, Variables } from "./host.js";
import { thisInstallation } from "./installation.js";

export interface User {
  home: string;
  env: Variables;
}

/** What a run added to one host. */
interface Receipt {
  schemaVersion: 1;
  changes: Applied[];
  /** Those that it created. */
  directories: string[];
  /** The Node and the Hawser that the changes name. */
  programs: string[];
}

export interface Proposal {
  host: Host;
  summaries: string[];
  differences: Difference[];
  commit(): void;
}

export function isInstalled(host: Host, { home, env }: User): boolean {
  return existsSync(host.directory(home, env)) || findProgram(host.program, env.PATH, "/") !== undefined;
}

export function isSetUp(host: Host, user: User): boolean {
  return existsSync(receiptFile(host, user));
}

function ownDirectory(host: Host, { home, env }: User): string {
  return join(host.directory(home, env), "hawser");
}

export function proposeSetup(host: Host, user: User): Proposal {
  const draft = new Draft();
  const earlier = readReceipt(host, user, draft);
  const broken = earlier.changes.filter((change) => !holds(change, draft));
  for (const change of earlier.changes.toReversed()) revert(change, draft);

  const hawser = thisInstallation(user.env);
  const features = host.plan({
    ...user,
    directory: host.directory(user.home, user.env),
    own: ownDirectory(host, user),
    hawser,
    files: (directory) => (existsSync(directory) ? readdirSync(directory).map((name) => join(directory, name)) : []),
    text: (file) => draft.read(file),
    read: (file, key) => settingAt(draft, file, key),
  });
  const fresh = features.flatMap(({ changes }) => changes).flatMap((change) => apply(change, draft) ?? []);

  // A file that has its changes already keeps its text, and its receipt, though adding them again would move them.
  const changes = [...new Set(fresh.map(({ file }) => file))].flatMap((file) => {
    const inFile = (all: Applied[]): Applied[] => all.filter((change) => change.file === file);
    const [before, now] = [inFile(earlier.changes), inFile(fresh)];
    if (inFile(broken).length > 0 || !isDeepStrictEqual(before.map(intent), now.map(intent))) return now;
    draft.reset(file);
    return before;
  });

  const file = receiptFile(host, user);
  const created = [file, ...changes.map((change) => change.file)].flatMap(missingDirectories);
  const directories = [...new Set([...earlier.directories, ...created])];
  const receipt: Receipt = { schemaVersion: 1, changes, directories, programs: [hawser.node, hawser.cli] };
  draft.write(file, `${JSON.stringify(receipt, null, 2)}\n`);
  draft.check();
  const summaries = features.map(({ summary }) => summary);
  return { host, summaries, differences: draft.differences(), commit: () => draft.commit() };
}

export function proposeUndo(host: Host, user: User): Proposal {
  const draft = new Draft();
  const { changes, directories } = readReceipt(host, user, draft);
  for (const change of changes.toReversed()) revert(change, draft);
  draft.write(receiptFile(host, user), undefined);
  draft.check();
  return {
    host,
    summaries: [],
    differences: draft.differences(),
    commit() {
      draft.commit();
      for (const directory of directories.toSorted().reverse()) {
        if (existsSync(directory) && readdirSync(directory).length === 0) rmdirSync(directory);
      }
    },
  };
}

interface Added {
  /** The files that no longer have what was added to them. */
  altered: string[];
  programs: string[];
  /** What stands in for the host's shell. */
  script: string | undefined;
}

export function whatWasAdded(host: Host, user: User): Added {
  const draft = new Draft();
  const { changes, programs } = readReceipt(host, user, draft);
  const altered = [...new Set(changes.filter((change) => !holds(change, draft)).map(({ file }) => file))];
  return { altered, programs, script: changes.find((change) => "executable" in change)?.file };
}

function intent({ newFile, previous, depth, ...change }: Applied): unknown {
  return change;
}

function receiptFile(host: Host, user: User): string {
  return join(ownDirectory(host, user), "receipt.json");
}

function readReceipt(host: Host, user: User, draft: Draft): Omit<Receipt, "schemaVersion"> {
  const file = receiptFile(host, user);
  return (
    (parseJson(file, draft.read(file) ?? "").value as Receipt | null) ?? { changes: [], directories: [], programs: [] }
  );
}

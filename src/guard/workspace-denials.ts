// The kernel tells a denial only to the program, as an ordinary error. So this reads the errors that programs print,
// and checks the paths in them against the sandbox's rules: a missing file is blamed on the sandbox only if it is hidden.
import { existsSync, statSync } from "node:fs";
import { dirname, relative } from "node:path";
import { realPathOf } from "../protocol/real-path.js";
import { resolveFrom } from "../protocol/state-dir.js";
import type { Layout } from "./workspace-layout.js";
import { isWithin, type Rule, ruleAt } from "./workspace-mounts.js";

export interface Confinement extends Layout {
  network: boolean;
  /** The names of the variables that the command did not get. */
  withheld: string[];
}

const READ_ONLY = /read-only file system|\bEROFS\b/i;
/** What replacing or removing a mount point gives. */
const BUSY = /resource busy|\bEBUSY\b/i;
/** A denial even where its path tells nothing, as after a `cd` or with a temporary name. */
const UNPLACED = /: Read-only file system|cannot (rename|move) .*resource busy/;
const UNREADABLE =
  /no such file|permission denied|not found|does not exist|not accessible|cannot (connect|find|open)|can't open|not a git repository|\bE(NOENT|ACCES|CONNREFUSED)\b/i;
const OFFLINE =
  /network is unreachable|could(n't| not) (resolve (host|proxy)|connect to server)|failure in name resolution|name or service not known|connection refused|fetch failed|\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED)\b/i;

/** How programs fail without a credential whose path they do not print. */
const LOGIN_FAILURES: [RegExp, string[]][] = [
  [/Permission denied \(publickey|Host key verification failed|Couldn't load public key/, [".ssh"]],
  [/gpg failed to sign|No secret key/, [".gnupg"]],
  [/could not read (Username|Password) for/, [".git-credentials", ".netrc", ".config/gh"]],
  [/\b(E401|E403|ENEEDAUTH|ERR_PNPM_FETCH_40[13]|YN0041)\b/, [".npmrc", ".yarnrc.yml"]],
  [/gh auth login/, [".config/gh"]],
  [/Unable to locate credentials/, [".aws"]],
  [/connection to the server localhost:8080 was refused/, [".kube"]],
  [/no password supplied/, [".pgpass"]],
];

/** As in `/bin/bash: line 1: FILE: ERROR`. */
const PROGRAM = /^\S+: (?=.*: )/;
/** Text in quotes, or else a word. */
const PATH = /['"‘`]([^'"‘’`]+)['"’`]|(?:unix:\/\/)?([^\s'"‘’`:,()[\]]+)/g;
const LINE_CHARS = 1000;
const LINES_READ = 50;
const DENIALS_TOLD = 4;

/** What the sandbox denied, going by this output, and the setting that allows each thing. */
export function explainDenials(output: string, confinement: Confinement): string | undefined {
  const { network, withheld, unprotected } = confinement;
  const words = new Set(withheld.length > 0 ? output.split(/\W+/) : []);
  // Each is told once, since no new output is needed to find it.
  const created = [...unprotected]
    .filter((path) => existsSync(path) && unprotected.delete(path))
    .map((path) => shown(path, confinement));
  const denials = [
    created.length > 0 &&
      `New since this command started, and in effect outside the sandbox: ${created.join(", ")}. Have the user check that. Later commands cannot write there.`,
    !network &&
      OFFLINE.test(output) &&
      "The sandbox has no network, and no other job's port can be reached from it. The setting `sandbox.network: true` allows that.",
    ...explainFileErrors(output, confinement),
    ...missingLogins(output, confinement).map((rule) => hiding(rule, rule.path, confinement)),
    ...withheld
      .filter((name) => words.has(name))
      .map((name) => `The sandbox withholds the variable ${name}. The setting ${entry("passEnv", name)} allows it.`),
  ];
  return [...new Set(denials.filter(Boolean))].slice(0, DENIALS_TOLD).join(" ") || undefined;
}

function explainFileErrors(output: string, layout: Layout): string[] {
  const errors = output.split("\n").filter((line) => [READ_ONLY, BUSY, UNREADABLE].some((error) => error.test(line)));
  const lines = [...new Set(errors)].slice(-LINES_READ).map((line) => line.slice(0, LINE_CHARS));
  const denials = lines.flatMap((line) => explainLine(line, layout) ?? []);
  if (denials.length > 0 || !lines.some((line) => UNPLACED.test(line))) return denials;
  return [
    "The sandbox keeps git's hooks and config, agents' settings and all outside the project read-only. The setting `sandbox.writable` allows a path.",
  ];
}

function explainLine(line: string, layout: Layout): string | undefined {
  const { rules, cwd, home } = layout;
  const named = [...line.replace(PROGRAM, "").matchAll(PATH)]
    .map(([, quoted, word = ""]) => quoted ?? word.replace(/\.$/, ""))
    .filter((word) => /[/.]/.test(word))
    .map((word) => realPathOf(resolveFrom(cwd, word, home)))
    .map((path) => ({ path, rule: ruleAt(path, rules) }));
  // Of a source and a target, the target comes last.
  const last = (...kinds: Rule["access"][]) => named.findLast(({ rule }) => kinds.includes(rule.access));

  if (READ_ONLY.test(line) || BUSY.test(line)) {
    const target = READ_ONLY.test(line) ? last("protected", "state", "hidden", "read") : last("protected");
    return target && refusingWrite(target.rule, target.path, layout);
  }
  const missing = last("hidden", "state", "temporary");
  if (missing?.rule.access === "temporary") return replacing(missing.rule, missing.path, layout);
  return missing && existsSync(missing.path) ? hiding(missing.rule, missing.path, layout) : undefined;
}

function refusingWrite(rule: Rule, path: string, layout: Layout): string {
  if (rule.access === "state") return hiding(rule, path, layout);
  const place = rule.access === "protected" ? rule.path : placeToOpen(path, layout.home);
  const name = shown(place, layout);
  const remedy = `The setting ${entry("writable", name)} allows`;
  if (rule.access === "protected") {
    return `The sandbox keeps ${name} read-only, because it takes effect outside. ${remedy} writing it.`;
  }
  const found = existsSync(place) && statSync(place, { throwIfNoEntry: false });
  const proviso = found ? (found.isDirectory() ? "" : ", but not replacing the file") : ", once that exists";
  return `The sandbox denied writing in ${name}, outside the project. ${remedy} it${proviso}.`;
}

/** The nearest directory that exists, unless that is one which may not be writable as a whole. */
function placeToOpen(path: string, home: string): string {
  const parent = dirname(path);
  if (isWithin(realPathOf(home), parent)) return path;
  return existsSync(parent) ? parent : placeToOpen(parent, home);
}

function hiding({ access, path: hidden, substitute }: Rule, path: string, layout: Layout): string {
  if (access === "state")
    return `The sandbox hides Hawser's own state in ${shown(hidden, layout)}. No setting allows it.`;
  const name = shown(hidden === "/run" ? path : hidden, layout);
  return `The sandbox hides ${substitute ? "the credentials in " : ""}${name}. The setting ${entry("readable", name)} allows reading it.`;
}

function replacing({ path: directory }: Rule, path: string, layout: Layout): string {
  const remedy = existsSync(path)
    ? `The setting ${entry("readable", shown(path, layout))} allows reading that one.`
    : `Keep files for a later command in the project. The setting ${entry("writable", directory)} allows the real one.`;
  return `In the sandbox each command has an empty ${directory} of its own. ${remedy}`;
}

function missingLogins(output: string, { rules, home }: Layout): Rule[] {
  return LOGIN_FAILURES.filter(([failure]) => failure.test(output))
    .flatMap(([, paths]) => paths.map((path) => ruleAt(realPathOf(resolveFrom(home, path)), rules)))
    .filter(({ access }) => access === "hidden");
}

function entry(key: string, value: string): string {
  return `\`sandbox.${key}: ${JSON.stringify([value])}\``;
}

/** As the settings would name it. */
function shown(path: string, { project, home }: Layout): string {
  if (isWithin(path, project)) return relative(project, path) || ".";
  const realHome = realPathOf(home);
  return realHome !== "/" && isWithin(path, realHome) ? `~${path.slice(realHome.length)}` : path;
}

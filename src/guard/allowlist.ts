import { realpathSync } from "node:fs";
import { basename, delimiter, isAbsolute } from "node:path";
import { findProgram } from "../process/find-program.js";
import { HawserError } from "../protocol/errors.js";
import { readScript } from "./bash/script.js";
import type { Word } from "./bash/words.js";
import { Miss } from "./miss.js";

/** A program and its leading arguments. */
type Entry = string[];

/** Builtins that an entry allows under a second name. */
const OTHER_NAMES = new Map([
  ["[", "test"],
  [":", "true"],
]);

export interface Place {
  cwd: string;
  project: string;
  path: string;
  home: string | undefined;
}

export class Allowlist {
  readonly #entries: Entry[];
  /** PATH without the entries that depend on the directory, where a project could put anything. */
  readonly #fixedPath: string;
  readonly #place: Place;

  constructor(allow: readonly string[], place: Place) {
    this.#place = place;
    this.#entries = allow.map((entry, index) => readEntry(entry, index, place.home));
    this.#fixedPath = place.path.split(delimiter).filter(isAbsolute).join(delimiter);
  }

  /** How many leading words the longest matching entry covers; 0 if none matches. */
  coverage(name: string, args: Word[]): number {
    // People put this before git's subcommand, and it only keeps a pager from running.
    const afterFlag =
      basename(name) === "git" && args[0]?.value === "--no-pager" ? this.#longest(name, args.slice(1)) : 0;
    return Math.max(this.#longest(name, args), afterFlag > 1 ? afterFlag + 1 : 0);
  }

  #longest(name: string, args: Word[]): number {
    return this.#entries
      .filter(
        ([program = "", ...leading]) =>
          leading.every((word, at) => word === args[at]?.value) && this.isSame(name, program),
      )
      .reduce((longest, entry) => Math.max(longest, entry.length), 0);
  }

  /** Whether a command's first word starts this program. The last names must agree too: many programs act on theirs. */
  isSame(name: string, program: string): boolean {
    if (basename(name) !== basename(program)) return OTHER_NAMES.get(name) === program;
    const { path, cwd, project } = this.#place;
    if (name === program && !this.dependsOnDirectory(name)) return true;
    // These name other files in this process than in the command's.
    if (/(^|\/)(proc|dev)\//.test(name)) return false;
    const actual = locate(name, path, cwd);
    // A name that is found nowhere is a builtin, or fails.
    return actual === locate(program, this.#fixedPath, project) && (actual !== undefined || !name.includes("/"));
  }

  dependsOnDirectory(name: string): boolean {
    if (name.includes("/")) return !isAbsolute(name);
    if (this.#fixedPath === this.#place.path) return false;
    const directories = this.#place.path.split(delimiter);
    const searchedFirst = directories.slice(
      0,
      directories.findIndex((directory) => !isAbsolute(directory)),
    );
    return !searchedFirst.some((directory) => findProgram(name, directory, "/"));
  }
}

function locate(name: string, path: string, cwd: string): string | undefined {
  // Joined as text, because `link/..` is not where `path.resolve` puts it.
  const file = name.includes("/") ? (isAbsolute(name) ? name : `${cwd}/${name}`) : findProgram(name, path, cwd);
  try {
    return file && realpathSync.native(file);
  } catch {
    return undefined;
  }
}

function readEntry(entry: string, index: number, home: string | undefined): Entry {
  // Nearly every entry is plain words, and this runs for each launch.
  if (/^(\[|[\w./+@:-]+( [\w./+@:=,%-]+)*)$/.test(entry)) return entry.split(" ");
  const commands: Word[][] = [];
  try {
    readScript(entry, "bash", { home, command: (words) => commands.push(words), assignment: () => commands.push([]) });
  } catch (error) {
    if (!(error instanceof Miss)) throw error;
    commands.length = 0;
  }
  const values = commands.length === 1 ? commands.flat().map(({ value }) => value) : [];
  if (values.length > 0 && values.every((value) => value !== undefined)) return values;
  throw new HawserError(
    "invalid_settings",
    `policy.allow[${index}] is ${JSON.stringify(entry)}, but must be one program with optional leading arguments, such as "git status". There are no wildcards: any further arguments are allowed.`,
  );
}

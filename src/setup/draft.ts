import * as fs from "node:fs";
import { dirname } from "node:path";
import { findProgram } from "../process/find-program.js";
import { HawserError, messageOf } from "../protocol/errors.js";
import { readText } from "../settings/source.js";

interface Entry {
  /** Absent where there is no file. */
  stored: string | undefined;
  text: string | undefined;
  executable?: boolean;
}

export interface Difference {
  file: string;
  action: "create" | "change" | "remove";
}

const BYTE_ORDER_MARK = "\ufeff";

/** Edits to files, held in memory until all of them are known to be possible. */
export class Draft {
  readonly #entries = new Map<string, Entry>();

  read(file: string): string | undefined {
    return this.#entry(file).text;
  }

  /** With no text, the file is removed. */
  write(file: string, text: string | undefined, executable?: boolean): void {
    Object.assign(this.#entry(file), { text, executable });
  }

  /** Drops the edits to one file. */
  reset(file: string): void {
    const entry = this.#entry(file);
    entry.text = entry.stored;
  }

  differences(): Difference[] {
    return [...this.#entries]
      .filter(([file, { stored, text, executable }]) => stored !== text || (executable && !findProgram(file, "", "/")))
      .map(([file, { stored, text }]) => ({
        file,
        action: stored === undefined ? "create" : text === undefined ? "remove" : "change",
      }));
  }

  /** Throws if a file could not be written. */
  check(): void {
    for (const { file } of this.differences()) {
      const target = resolved(file);
      try {
        if (fs.existsSync(target)) fs.accessSync(target, fs.constants.W_OK);
        fs.accessSync(dirname(missingDirectories(target).at(-1) ?? target), fs.constants.W_OK);
      } catch (cause) {
        throw new HawserError("invalid_file", `${file} cannot be written: ${messageOf(cause)}`, { cause });
      }
    }
  }

  /** New files come first and removals last, so that a running host never has a setting that leads nowhere. */
  commit(): void {
    const differences = this.differences();
    for (const step of ["create", "change", "remove"]) {
      for (const { file } of differences.filter(({ action }) => action === step)) {
        const { text, executable } = this.#entry(file);
        if (text === undefined) fs.rmSync(file);
        else replace(resolved(file), text, executable);
      }
    }
  }

  #entry(file: string): Entry {
    let entry = this.#entries.get(file);
    if (!entry) {
      const stored = fs.lstatSync(file, { throwIfNoEntry: false }) && readText(file);
      entry = { stored, text: stored };
      this.#entries.set(file, entry);
    }
    return entry;
  }
}

/** The directories that writing this file would create, the innermost first. */
export function missingDirectories(file: string): string[] {
  const directory = dirname(file);
  return fs.existsSync(directory) ? [] : [directory, ...missingDirectories(directory)];
}

/** Settings are often links into a repository of dotfiles, and stay so. */
function resolved(file: string): string {
  return fs.existsSync(file) ? fs.realpathSync(file) : file;
}

/** In one step, since a running host may read the file at any moment. */
function replace(file: string, text: string, executable = false): void {
  const old = fs.statSync(file, { throwIfNoEntry: false });
  const mark = old && fs.readFileSync(file, "utf8").startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
  const temporary = `${file}.hawser-${process.pid}`;
  fs.mkdirSync(dirname(file), { recursive: true });
  fs.writeFileSync(temporary, mark + text, { mode: executable ? 0o700 : 0o600, flush: true });
  if (old && !executable) fs.chmodSync(temporary, old.mode);
  fs.renameSync(temporary, file);
}

import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { isHawserError, messageOf } from "../protocol/errors.js";

/** A store that SQLite can open, and that is not one of Hawser's any more. */
export class DamageError extends Error {}

export function isDamage(error: unknown): boolean {
  if (error instanceof DamageError) return true;
  return /malformed|not a database|unsupported file format/.test(messageOf(error)) && !isHawserError(error);
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

export function parseStored<Value>(json: ArrayBuffer): Value {
  try {
    return JSON.parse(utf8.decode(json));
  } catch {
    throw new DamageError("a record cannot be read");
  }
}

/** Sets a damaged store aside, and sees to it that callers hear of that. */
export class Damage {
  readonly #path: string;
  /** Holds the report until somebody has had it, since the keeper may leave first. */
  readonly #reportPath: string;
  readonly #toldScopes = new Set<string>();
  #report: string | undefined;

  constructor(path: string) {
    this.#path = path;
    this.#reportPath = `${path}.report`;
    if (existsSync(this.#reportPath)) this.#report = readFileSync(this.#reportPath, "utf8");
  }

  setAside(error: unknown): void {
    const aside = `${this.#path}.damaged-${Date.now()}`;
    this.#report = `The job store was damaged (${messageOf(error)}) and is set aside as ${aside}. Earlier jobs and their keys are no longer known.`;
    this.#toldScopes.clear();
    try {
      writeFileSync(this.#reportPath, this.#report);
    } catch {
      // The disk is full, so only this keeper's callers hear of it.
    }
    for (const suffix of ["-wal", ""]) {
      if (existsSync(this.#path + suffix)) renameSync(this.#path + suffix, aside + suffix);
    }
  }

  /** The report, once for each scope. */
  tell(scope: string): string | undefined {
    if (!this.#report || this.#toldScopes.has(scope)) return undefined;
    this.#toldScopes.add(scope);
    rmSync(this.#reportPath, { force: true });
    return this.#report;
  }
}

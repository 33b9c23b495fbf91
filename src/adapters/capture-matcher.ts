import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { MatcherState } from "vitest";
import { type Capture, compare, writeBaseline } from "../capture/index.js";
import { isHawserError, messageOf } from "../protocol/errors.js";

interface Outcome {
  pass: boolean;
  message(): string;
}

/** Compares a capture with the baseline at `path`, which is relative to the test file. It is kept as Vitest keeps a snapshot. */
export function toMatchCapture(this: MatcherState, received: Capture, path: string): Outcome {
  if (this.isNot) throw new Error("toMatchCapture cannot be used with .not.");
  if (!received?.schemaVersion)
    throw new TypeError("toMatchCapture expects a capture: expect(await capture(scenario)).");
  const file = resolve(dirname(this.testPath ?? "."), path);
  const { snapshotUpdateState: update, added, updated } = this.snapshotState;
  const isNew = !existsSync(file);
  const mismatch = isNew
    ? "It does not exist, and Vitest writes no new snapshots in CI."
    : mismatchWith(file, received);
  if (mismatch === undefined) return { pass: true, message: () => "" };

  const saves = update === "all" || (isNew && update === "new");
  if (saves) {
    writeBaseline(file, received);
    (isNew ? added : updated).increment(this.task?.id ?? file);
  }
  return {
    pass: saves,
    message: () => `The run does not match ${path}. To accept it, run Vitest with -u.\n\n${mismatch}`,
  };
}

function mismatchWith(file: string, received: Capture): string | undefined {
  try {
    const { verdict, diff } = compare(file, received);
    return verdict === "unchanged" ? undefined : diff;
  } catch (error) {
    // Updating would replace a newer Hawser's capture with one that holds less.
    if (isHawserError(error) && error.code === "version_mismatch") throw error;
    // A saved capture that is damaged, or of other steps, is out of date like any other.
    return messageOf(error);
  }
}

import { existsSync, readFileSync, writeFileSync } from "node:fs";

/** The rare facts about a log that its bytes do not tell. */
export interface LogNotes {
  /** Why some output could not be stored. */
  failure?: string;
  /** For a position that was handed out within a held tail which then proved secret: where that tail began. */
  revised?: Record<number, number>;
}

export function readNotes(path: string): LogNotes {
  if (!existsSync(`${path}.notes`)) return {};
  try {
    return { ...JSON.parse(readFileSync(`${path}.notes`, "utf8")) };
  } catch {
    // A full disk still takes an empty file.
    return { failure: "the disk was full" };
  }
}

export function writeNotes(path: string, notes: LogNotes): void {
  try {
    writeFileSync(`${path}.notes`, JSON.stringify(notes), { mode: 0o600 });
  } catch {
    // They hold for as long as the log is in memory.
  }
}

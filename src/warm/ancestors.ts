import { dirname } from "node:path";

/** An absolute directory, and each one above it. */
export function* ancestors(directory: string): Generator<string> {
  yield directory;
  if (dirname(directory) !== directory) yield* ancestors(dirname(directory));
}

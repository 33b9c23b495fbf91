import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The bytes of every file that the keeper has stored. */
export function everythingStored(stateDir) {
  return readdirSync(stateDir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"))
    .join("\n");
}

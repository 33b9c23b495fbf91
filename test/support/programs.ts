import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "vitest";

/** Where `.ci/run` installs the programs that do not come from the system's packages. */
export const PROGRAMS = join(import.meta.dirname, "../programs");

const directories = [join(PROGRAMS, "node_modules/.bin"), ...process.env.PATH.split(delimiter), "/usr/sbin"];

export function findProgram(name) {
  return directories.map((directory) => join(directory, name)).find(existsSync);
}

/** `test`, or a skipped one whose name says which program is missing. */
export function testWith(...programs) {
  const missing = programs.filter((name) => !findProgram(name));
  return missing.length === 0 ? test : (name, body) => test.skip(`${name} (needs ${missing.join(", ")})`, body);
}

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { HawserError } from "../../protocol/errors.js";
import type { Params } from "../../protocol/operations.js";

/** The services of a project's file. */
export interface Stack {
  file: string;
  /** Each comes after those that it needs, and otherwise as the file has them. */
  services: ServiceEntry[];
}

export interface ServiceEntry {
  name: string;
  needs: string[];
  params: Params<"exec">;
}

const FILE_NAMES = ["hawser.yaml", "hawser.yml", "Procfile"];

/** The nearest file from `directory` up to the project's root. */
export function findStackFile(directory: string, root: string): string {
  for (let at = directory; ; at = dirname(at)) {
    const file = FILE_NAMES.map((name) => join(at, name)).find((path) => existsSync(path));
    if (file) return file;
    if (at === root || at === dirname(at)) break;
  }
  const message = `There is no hawser.yaml or Procfile in ${root}. Write one, or start a service with: hawser exec --name web COMMAND`;
  throw new HawserError("invalid_file", message);
}

/** These services of a stack, in its order: by default, all. With `withNeeds`, also all that they need. */
export function select({ file, services }: Stack, names: string[], withNeeds: boolean): ServiceEntry[] {
  const known = services.map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new HawserError("invalid_params", `${file} has no service "${unknown}". It has: ${known.join(", ")}.`);
  }
  const wanted = new Set(names.length > 0 ? names : known);
  for (const { name, needs } of withNeeds ? services.toReversed() : []) {
    if (wanted.has(name)) for (const need of needs) wanted.add(need);
  }
  return services.filter(({ name }) => wanted.has(name));
}

/** The variable in which those that need a service get its port. */
export function portVariable(name: string): string {
  return `${name.toUpperCase().replace(/\W/g, "_").replace(/^\d/, "_$&")}_PORT`;
}

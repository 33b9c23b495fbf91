import { isSecretName } from "../output/secret-names.js";

/** Upper case only, because `key=value` in lower case is far more often a program's source or a flag. */
const ASSIGNMENT = /(?<=^|[\s;&|(])([A-Z_][A-Z\d_]*)=(?:'([^']*)'|"([^"$`\\]*)"|([^\s;&|()<>'"$`\\]+)(?=$|[\s;&|)]))/g;
const MAX_SECRETS = 256;

/**
 * The literal values that a command gives to secret-named variables, as in `API_TOKEN=… deploy`, by a name for each.
 * They are the job's own secrets as much as those that it inherits. A miss only redacts less, so no parser is loaded.
 */
export function assignedSecrets(command: string): Record<string, string> | undefined {
  if (!command.includes("=")) return undefined;
  const secrets = [...command.matchAll(ASSIGNMENT)]
    .filter(([, name = ""]) => isSecretName(name))
    .slice(0, MAX_SECRETS)
    // The number keeps two values of one name apart.
    .map(([, name, single, double, bare], index) => [`${index}_${name}`, single ?? double ?? bare]);
  return secrets.length > 0 ? Object.fromEntries(secrets) : undefined;
}

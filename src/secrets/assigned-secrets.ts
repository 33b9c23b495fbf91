import { isSecretName } from "./secret-names.js";

const SINGLE_QUOTED = /'(?<single>[^']*)'/;
const DOUBLE_QUOTED = /"(?<double>(?:[^"$`\\]|\\.)*)"/;
/** What makes a word more than a literal is matched too: failing at it would search the word again from each part. */
const BARE = /(?<bare>(?:[^\s;&|()<>'"$`\\]|\\.)+)(?<unread>[^\s;&|)])?/;
/** Upper case only, because `key=value` in lower case is far more often a program's source or a flag. */
const NAME = /(?<=^|[\s;&|(])(?<name>[A-Z_][A-Z\d_]*)/;
const ASSIGNMENT = new RegExp(`${NAME.source}=(?:${SINGLE_QUOTED.source}|${DOUBLE_QUOTED.source}|${BARE.source})`, "g");

const MAX_SECRETS = 256;

/**
 * The literal values that a command gives to secret-named variables, as in `API_TOKEN=… deploy`, by a name for each.
 * They are the job's own secrets as much as those that it inherits. A miss only redacts less, so no parser is loaded.
 */
export function assignedSecrets(command: string): Record<string, string> | undefined {
  if (!command.includes("=")) return undefined;
  const secrets = [...command.matchAll(ASSIGNMENT)]
    .map(({ groups = {} }) => groups)
    .filter(({ name = "", unread }) => isSecretName(name) && unread === undefined)
    .slice(0, MAX_SECRETS)
    .flatMap(({ name, single, double, bare }) => {
      // The command holds a value as it was written, and the output as the shell read it.
      const read = single ?? double?.replace(/\\([$`"\\])/g, "$1") ?? bare?.replace(/\\(.)/g, "$1");
      return [...new Set([single ?? double ?? bare, read])].map((value) => [name, value]);
    })
    // The number keeps two values of one name apart.
    .map(([name, value], index) => [`${index}_${name}`, value]);
  return secrets.length > 0 ? Object.fromEntries(secrets) : undefined;
}

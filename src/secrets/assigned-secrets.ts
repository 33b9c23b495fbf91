import { isSecretName } from "./secret-names.js";

/** The literal parts of a shell word: `'…'`, `$'…'`, `"…"` with no expansion, and bare text. */
const PART = /'([^']*)'|\$'((?:[^'\\]|\\.)*)'|"((?:[^"$`\\]|\\.)*)"|((?:[^\s;&|()<>'"$`\\]|\\.)+)/sy;
/** Upper case only, because `key=value` in lower case is far more often a program's source or a flag. */
const NAME = /(?<=^|[\s;&|(])([A-Z_][A-Z\d_]*)=/g;
const ANSI_ESCAPE = /\\(?:x([\da-f]{1,2})|u([\da-f]{1,4})|([0-7]{1,3})|([nrt])|([\\'"?]))/gi;
const CONTROLS: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

const MAX_SECRETS = 256;

/**
 * The literal values that a command gives to secret-named variables, as in `API_TOKEN=… deploy`, by a name for each.
 * They are the job's own secrets as much as those that it inherits. Every launch comes through here, and the grammar of
 * one word is small, so no parser is loaded.
 */
export function assignedSecrets(command: string): Record<string, string> | undefined {
  const secrets: [name: string, value: string][] = [];
  NAME.lastIndex = 0;
  for (let match = NAME.exec(command); match && secrets.length < MAX_SECRETS; match = NAME.exec(command)) {
    const [, name = ""] = match;
    if (!isSecretName(name)) continue;
    const { end, forms } = literalAt(command, NAME.lastIndex);
    NAME.lastIndex = end;
    // The number keeps two values of one name apart.
    for (const form of new Set(forms)) secrets.push([`${secrets.length}_${name}`, form]);
  }
  return secrets.length > 0 ? Object.fromEntries(secrets) : undefined;
}

/** The variable that a key of `assignedSecrets`, or of any environment, stands for. */
export function variableOf(key: string): string {
  return key.replace(/^\d+_/, "");
}

/** The command holds a value as it was written, and the output as the shell read it. One with an expansion has no forms. */
function literalAt(command: string, start: number): { end: number; forms: string[] } {
  const parts: { written: string; read: string }[] = [];
  let end = start;
  PART.lastIndex = start;
  for (let part = PART.exec(command); part; part = PART.exec(command)) {
    const [, single, ansi, double, bare] = part;
    const read = single ?? ansi?.replace(ANSI_ESCAPE, unescapeAnsi) ?? double?.replace(/\\([$`"\\])/g, "$1");
    parts.push({ written: single ?? ansi ?? double ?? bare ?? "", read: read ?? bare?.replace(/\\(.)/g, "$1") ?? "" });
    end = PART.lastIndex;
  }
  if (parts.length === 0 || /[$`"(]/.test(command.charAt(end))) return { end, forms: [] };
  const written = parts.length === 1 ? (parts[0]?.written ?? "") : command.slice(start, end);
  return { end, forms: [written, parts.map(({ read }) => read).join("")] };
}

function unescapeAnsi(whole: string, hex?: string, unicode?: string, octal?: string, control?: string): string {
  const digits = hex ?? unicode ?? octal;
  if (digits !== undefined) return String.fromCharCode(Number.parseInt(digits, octal === undefined ? 16 : 8));
  return control === undefined ? whole.slice(1) : (CONTROLS[control] ?? whole);
}

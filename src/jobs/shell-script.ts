import { hasBash, type Script } from "../process/shell.js";
import { shellQuote } from "../protocol/quote.js";
import { bashReporting, REPORT, shReporting } from "./shell-report.js";

/** What a named shell carries that a launch cannot pass on, so that the shell has to restore it itself. */
export interface Restored {
  functions: Buffer;
  options: string[];
  /** Only one whose name is not UTF-8. */
  rawCwd?: Buffer;
  /** Only those whose values are not UTF-8. */
  rawVariables: Map<string, Buffer>;
}

/** Not those of `set -euxo pipefail`, which scripts set for themselves, nor any that changes which program a command runs. */
const CARRIED = {
  set: ["allexport", "noclobber", "noglob", "physical"],
  shopt: "dotglob extglob failglob globstar inherit_errexit lastpipe nocaseglob nocasematch nullglob".split(" "),
};

/** One program with plain or quoted words, and nothing that could change the shell. Anything else is not matched. */
const PLAIN_CALL = /^\s*(?!time\b)([\w./-]+)(?:[ \t](?:[\w@%+=:,./~* \t-]|'[^']*'|"[^"$`\\]*")*)?\s*$/;
const MAX_PLAIN_CALL_CHARS = 4096;

/** A command of a named shell, with its state ahead of it and, given a FIFO, a report of its state at exit. */
export function shellScript(command: string, state: Restored, reportTo?: string): Script {
  const carried = (names: string[]): string[] => names.filter((name) => state.options.includes(name));
  const prelude = [
    ...restoreRaw(state),
    ...restoreFunctions(state),
    ...(reportTo === undefined ? [] : (hasBash() ? bashReporting : shReporting)(shellQuote(reportTo))),
    ...carried(CARRIED.set).map((name) => `set -o ${name}`),
    ...(reportTo === undefined ? [] : replaceShell(command)),
  ];
  // These come as flags, because bash parses the command's first line before it runs the prelude.
  return { flags: carried(CARRIED.shopt).flatMap((name) => ["-O", name]), prelude: prelude.join("; "), command };
}

export function isCarried(option: string): boolean {
  return Object.values(CARRIED).flat().includes(option);
}

function restoreRaw({ rawCwd, rawVariables }: Restored): string[] {
  return [
    ...(rawCwd ? ['set -- "${OLDPWD-}"', `cd ${quoteBytes(rawCwd)} || exit`, "OLDPWD=$1", "set --"] : []),
    ...[...rawVariables].map(([name, value]) => `export ${name}=${quoteBytes(value)}`),
  ];
}

function restoreFunctions({ functions, options }: Restored): string[] {
  if (functions.length === 0) return [];
  const define = `eval ${quoteBytes(functions)}`;
  // One function with an extended pattern in it would otherwise be a syntax error that loses them all.
  return options.includes("extglob") ? [define] : ["shopt -s extglob", define, "builtin shopt -u extglob"];
}

/** A shell that has a trap to run is not replaced by its program, whose own outcome is the one to tell. */
function replaceShell(command: string): string[] {
  const program = command.length <= MAX_PLAIN_CALL_CHARS ? PLAIN_CALL.exec(command)?.[1] : undefined;
  if (program === undefined) return [];
  const isExternal = hasBash()
    ? `! declare -F ${program} && ! enable ${program} && hash ${program}`
    : `[ -f "$(command -v ${program})" ] && [ "$(command -v ${program})" != ${program} ]`;
  const call = quoteBytes(Buffer.from(command.trim()));
  // An `if` leaves `$?` at 0 for the command, and the `exit` keeps one that failed to expand from being tried again.
  return [`if { ${isExternal}; } >/dev/null 2>&1; then ${REPORT}; eval exec ${call}; exit; fi`];
}

/** One word, in ASCII and on one line. */
function quoteBytes(bytes: Buffer): string {
  const octal = (char: string): string => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const escaped = bytes.toString("latin1").replace(/[\\'%\n\x80-\xff]/g, octal);
  return hasBash() ? `$'${escaped}'` : `"$(printf -- '${escaped}')"`;
}

import { isUtf8 } from "node:buffer";
import { hasBash, type Script } from "../process/shell.js";
import { reportingAtExit } from "./shell-exit.js";

/** What a named shell carries that a launch cannot pass on, so that the shell has to restore it itself. */
export interface Restored {
  functions: Buffer;
  options: string[];
  /** Only one that a command set. Otherwise each command has its caller's. */
  umask?: number;
  /** Only one whose name is not UTF-8. */
  rawCwd?: Buffer;
  /** Only those that `needsRestoring`. */
  rawVariables: Map<string, Buffer>;
}

/** Not those of `set -euxo pipefail`, which scripts set for themselves, nor any that changes which program a command runs. */
const CARRIED = {
  set: ["allexport", "noclobber", "noglob", "physical"],
  shopt: "dotglob extglob failglob globstar inherit_errexit lastpipe nocaseglob nocasematch nullglob".split(" "),
};

/** A command of a named shell, with its state ahead of it and, given a FIFO, a report of its state at exit. */
export function shellScript(command: string, state: Restored, reportTo?: string): Script {
  const carried = (names: string[]): string[] => names.filter((name) => state.options.includes(name));
  const reporting = reportTo === undefined ? undefined : reportingAtExit(command, state.functions, reportTo);
  const prelude = [
    ...restoreRaw(state),
    ...(state.umask === undefined ? [] : [`umask ${state.umask.toString(8)}`]),
    ...restoreFunctions(state),
    ...carried(CARRIED.shopt).map((name) => `builtin shopt -s ${name}`),
    ...carried(CARRIED.set).map((name) => `builtin set -o ${name}`),
    ...(reporting?.prelude ?? []),
  ];
  const hasFunctions = state.functions.length > 0;
  return { command, prelude: prelude.join("; "), epilogue: reporting?.epilogue, hasFunctions };
}

export function isCarried(option: string): boolean {
  return Object.values(CARRIED).flat().includes(option);
}

/** Whether the environment cannot bring this variable to the shell. macOS takes `DYLD_*` out of that of its own bash. */
export function needsRestoring(name: string, value: Buffer): boolean {
  return /^\w+$/.test(name) && (name.startsWith("DYLD_") || !isUtf8(value));
}

function restoreRaw({ rawCwd, rawVariables }: Restored): string[] {
  return [
    ...(rawCwd ? ['set -- "${OLDPWD-}"', `cd ${quoteBytes(rawCwd)} || exit`, "OLDPWD=$1", "set --"] : []),
    ...[...rawVariables].map(([name, value]) => `export ${name}=${quoteBytes(value)}`),
  ];
}

function restoreFunctions({ functions }: Restored): string[] {
  if (functions.length === 0) return [];
  // One function with an extended pattern in it would otherwise be a syntax error that loses them all.
  return ["shopt -s extglob", `eval ${quoteBytes(functions)}`, "builtin shopt -u extglob"];
}

/** One word, in ASCII and on one line. */
function quoteBytes(bytes: Buffer): string {
  const octal = (char: string): string => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const escaped = bytes.toString("latin1").replace(/[\\'%\n\x80-\xff]/g, octal);
  return hasBash() ? `$'${escaped}'` : `"$(printf -- '${escaped}')"`;
}

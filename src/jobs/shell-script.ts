import type { Environment } from "../process/backend.js";
import type { Script } from "../process/shell.js";
import { shellQuote } from "../protocol/quote.js";

/** What a command left behind in its shell. */
export interface ShellReport {
  cwd: string;
  /** Their definitions, as bash prints them. */
  functions: string;
  functionNames: string[];
  env: Environment;
}

const END = "end of report";

/** Linux takes 128 KiB in one variable, and a character takes up to four bytes. */
const UNSET_OVERSIZED = `unset IFS; for __name in $(builtin compgen -e); do __value=\${!__name}; ((\${#__value} < 32000)) || unset "$__name"; done; unset __name __value`;

/** One program with plain or quoted words, and nothing that could change the shell. Anything else is not matched. */
const PLAIN_CALL = /^\s*(?!time\b)([\w./-]+)(?:[ \t](?:[\w@%+=:,./~* \t-]|'[^']*'|"[^"$`\\]*")*)?\s*$/;
const MAX_PLAIN_CALL_CHARS = 4096;

/** The command, with the shell's functions ahead of it and, given a FIFO, a report of its state at exit. */
export function shellScript(command: string, functions: string, reportTo?: string): Script {
  // One function with an extended pattern in it would otherwise be a syntax error that loses them all.
  const restore =
    functions === "" ? [] : ["shopt -s extglob", `eval ${onOneLine(functions)}`, "builtin shopt -u extglob"];
  if (reportTo === undefined) return { prelude: restore.join("; "), command };

  // A shell that has a trap to run cannot be replaced by its program, whose own outcome is the one to tell.
  const program = command.length <= MAX_PLAIN_CALL_CHARS ? PLAIN_CALL.exec(command)?.[1] : undefined;
  const isExternal = `{ ! declare -F ${program} && ! enable ${program} && hash ${program}; } >/dev/null 2>&1`;
  const replaceShell = program && `${isExternal} && { __hawser_report; eval exec ${onOneLine(command.trim())}; }`;
  const prelude = [...restore, ...reporting(shellQuote(reportTo)), ...(replaceShell ? [replaceShell] : [])];
  return { prelude: prelude.join("; "), command };
}

/** The last whole report in what came through the FIFO. */
export function parseReport(text: string): ShellReport | undefined {
  const report = text.split(`\0${END}\0`).at(-2);
  if (report === undefined) return undefined;
  const [cwd = "", functions = "", declarations = "", ...variables] = report.split("\0");
  const env = Object.fromEntries(variables.map((variable) => variable.split(/=(.*)/s, 2)));
  return { cwd, functions, functionNames: declarations.match(/\S+$/gm) ?? [], env };
}

function reporting(fifo: string): string[] {
  // A subshell, so that leaving Hawser's own functions out of the report changes nothing for a later trap.
  const report = [
    "unset -f trap __hawser_report",
    `builtin printf '%s\\0' "\${PWD:-$(builtin pwd)}"`,
    "builtin declare -f",
    "builtin printf '\\0'",
    "builtin declare -F",
    "builtin printf '\\0'",
    // No program can start with an oversized variable, `env` included. A report with no variables would unset them all.
    `{ /usr/bin/env -0 || { ${UNSET_OVERSIZED}; /usr/bin/env -0; }; } && builtin printf '%s\\0' '${END}'`,
  ].join("; ");
  return [
    // Opened for reading too, so that it does not block if the keeper has died.
    `__hawser_report() { local code=$?; [[ -p ${fifo} ]] && (${report}) 1<>${fifo}; return $code; } 2>/dev/null`,
    // The command may set an exit trap of its own. The report then goes ahead of it, and leaves `$?` as it was.
    // In POSIX mode a function of this name is a fatal error.
    `[[ -o posix ]] || trap() { builtin trap "$@" || return; ((BASH_SUBSHELL)) && return 0; builtin eval "set -- $(builtin trap -p EXIT)"; ` +
      `[[ \${3-} == *__hawser_report* ]] || builtin trap '{ __hawser_report && :; } 2>/dev/null; '"\${3-}" EXIT; }`,
    "builtin trap '{ __hawser_report && :; } 2>/dev/null' EXIT",
  ];
}

function onOneLine(text: string): string {
  return `$'${text.replace(/[\\']/g, "\\$&").replaceAll("\n", "\\n")}'`;
}

// Makes a command of a named shell report its state however it ends, without changing anything that it can see.
//
// Bash's only hook on `exit` and `set -e` is the EXIT trap, which the command may set or print itself. So a function
// stands in for `trap`: it keeps the report ahead of the command's own trap, and out of what `trap -p` prints. Where the
// function or the trap would show, it gives way, and an epilogue reports if the command runs to its end.
import { bashVersion, hasBash, isComplete, plainCallOf } from "../process/shell.js";
import { shellQuote } from "../protocol/quote.js";
import { bashReport, shReport } from "./shell-report.js";

interface Reporting {
  prelude: string[];
  epilogue?: string;
}

const MAY_CALL_TRAP = /\b(trap|source|eval)\b|(^|[\s;&|({])\.\s/;
const PRINTS_TRAPS = /\btrap[ \t]*(-[pP]|$|[;&|)`>#])/m;
const LISTS_FUNCTIONS =
  /\b(set|(declare|typeset)([ \t]+-\w+)*)[ \t]*($|[;&|)`>#])|\bcompgen\b|\b(type|command)\b.* trap\b/m;
/** Each function call has its own of these, so no function can stand in for `trap` once one is set. */
const SCOPED_TRAPS = ["ERR", "DEBUG", "RETURN"];

// With an EXIT trap, older versions of bash answer some fatal errors with the status of the command before. These cases
// on the command that was running put the true status back.
/** Before 5.2. An `exec` with no program, as of an empty `"$@"`, has not failed. */
const FAILED_EXEC = `exec\\ [0-9\\<\\>\\&{]*) ;;
  exec\\ *[\\(\\\`\\<\\>]*) builtin exit 127;;
  exec\\ *) builtin eval "builtin set -- \${__command#exec}";
    [[ $# == 0 ]] || { [[ $1 == */* && -e $1 ]] && builtin exit 126; builtin exit 127; };;`;
/** Before 4, under `set -e`. The epilogue ends with an `exit`, so any other way out is a failure. */
const FAILED_EXPANSION = `exit\\ *[\\(\\\`]*) ;;
  exit|exit\\ *) (builtin eval ": $__command") || builtin exit 1;;
  *) [[ $__status != 0 || $- != *e* ]] || builtin exit 1;;`;

export function reportingAtExit(command: string, functions: Buffer, fifo: string): Reporting {
  const program = plainCallOf(command);
  if (!hasBash()) return { prelude: shPrelude(command, program, shReport(fifo)) };
  const report = bashReport(fifo);
  if (program === undefined) return bashReporting(command, functions, report);

  // A shell that has a trap to run is not replaced by its program, whose own outcome is the one to tell.
  const isExternal = `! builtin declare -F ${program} && ! builtin enable ${program} && builtin hash ${program}`;
  const { prelude, epilogue } = bashReporting(command, functions, report, false);
  return {
    prelude: [`if { ${isExternal}; } >/dev/null 2>&1; then ${report}; else ${[...prelude, ":"].join("; ")}; fi`],
    epilogue,
  };
}

function bashReporting(command: string, functions: Buffer, report: string, mayAppend: boolean = true): Reporting {
  const mayCallTrap = MAY_CALL_TRAP.test(command) || MAY_CALL_TRAP.test(functions.toString("latin1"));
  const old = bashVersion() < 4;
  const appends = mayAppend && (mayCallTrap || old) && isComplete(command);
  const epilogue = appends ? (old ? `${report} && { builtin exit 0; } >/dev/null 2>&1` : report) : undefined;

  const standsIn = mayCallTrap && !LISTS_FUNCTIONS.test(command);
  const trapShows = PRINTS_TRAPS.test(command) && (!standsIn || SCOPED_TRAPS.some((name) => command.includes(name)));
  // With no epilogue, bash 3 could not tell the command's end from a syntax error.
  if (trapShows || (old && mayAppend && !appends)) return { prelude: [], epilogue };

  const cases = oneLine(`${FAILED_EXEC} ${old && appends ? FAILED_EXPANSION : ""}`);
  const restoreStatus = `{ __status=$? __command=\${BASH_COMMAND#builtin }; case $__command in ${cases} esac; } >/dev/null 2>&1`;
  const alone = bashVersion() < 5.2 ? `${report}; ${restoreStatus}` : report;
  const standIn = standsIn ? [trapFunction(`${report}; `, alone)] : [];
  return { prelude: [`builtin trap ${shellQuote(alone)} EXIT`, ...standIn], epilogue };
}

/** `ahead` goes before the command's own EXIT trap, and `alone` is the trap while it has none. */
function trapFunction(ahead: string, alone: string): string {
  const inListing = (text: string): string => shellQuote(text.replaceAll("'", "'\\''"));
  const inAnyCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `[${letter}${letter.toLowerCase()}]`);
  const names = (...any: string[]): string =>
    `[[ ${any.map((name) => `$__names == *" "${inAnyCase(name)}" "*`).join(" || ")} ]]`;
  const hideOwn = `__text=$(builtin trap "$@" 2>&9 && builtin echo .) || return;
    __own="trap -- '"${inListing(alone)}"' EXIT"$'\\n'; __text=\${__text/"$__own"};
    __own=${inListing(ahead)}; __text=\${__text/"$__own"};
    builtin printf %s "\${__text%.}"`;
  // The call is put off until this function returns, or a DEBUG or RETURN trap would fire inside it.
  const giveWay = `builtin unset -f trap; builtin printf -v __text ' %q' "$@";
    builtin trap "{ builtin trap - RETURN; builtin trap$__text; } 2>/dev/null" RETURN`;
  const keepOwn = `builtin trap "$@" 2>&9 || __status=$?;
    [[ $1 != -- ]] || builtin shift;
    [[ $BASH_SUBSHELL == 0 ]] && ${names("EXIT", "0")} || return $__status;
    if [[ $# == 1 || $1 == - || ( $1 && $1 != *[!0-9]* ) ]]; then builtin trap ${shellQuote(alone)} EXIT;
    else builtin trap ${shellQuote(ahead)}"$1" EXIT; fi;
    return $__status`;
  const body = `builtin local IFS=' ' __status=0 __text __own __names;
    if [[ $# -gt 1 ]]; then __names=" \${*:2} "; else __names=" $* "; fi;
    [[ $# -lt 3 || $1 != -- ]] || __names=" \${*:3} ";
    if [[ $# == 0 || $1 == -[lpP]* ]]; then ${hideOwn};
    elif ${names(...SCOPED_TRAPS)}; then ${giveWay};
    else ${keepOwn}; fi`;
  // In POSIX mode a function of this name is a fatal error.
  return `[[ -o posix ]] || trap() { ${oneLine(body)}; } 9>&2 2>/dev/null`;
}

/** Not every `sh` replaces itself with a lone program. The `exit` keeps one that failed to expand from being tried again. */
function shPrelude(command: string, program: string | undefined, report: string): string[] {
  const trap = `trap ${shellQuote(report)} EXIT`;
  if (program === undefined) return [trap];
  const isExternal = `[ -f "$(command -v ${program})" ] && [ "$(command -v ${program})" != ${program} ]`;
  return [`if ${isExternal}; then ${report}; eval exec ${shellQuote(command.trim())}; exit; fi`, trap];
}

function oneLine(text: string): string {
  return text.replace(/\n +/g, " ");
}

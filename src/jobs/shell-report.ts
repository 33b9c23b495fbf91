// How a command of a named shell tells what it leaves behind: the shell text that writes the report, and its reader.

/** All of it is bytes, since names and values need not be UTF-8. */
export interface ShellReport {
  cwd: Buffer;
  /** Those that are on, of `set -o` and `shopt` alike. */
  options: string[];
  /** Their definitions, as bash prints them. */
  functions: Buffer;
  functionNames: string[];
  variables: Map<string, Buffer>;
}

/** The function that writes the report, and leaves `$?` as it was. */
export const REPORT = "__hawser_report";

const END = "end of report";
const AT_EXIT = `{ ${REPORT} && :; } 2>/dev/null`;

/** Linux takes 128 KiB in one variable, and a character takes up to four bytes. */
const UNSET_OVERSIZED = `unset IFS; for __name in $(builtin compgen -e); do __value=\${!__name}; ((\${#__value} < 32000)) || unset "$__name"; done; unset __name __value`;

/** The commands that make bash report to `fifo` as it exits. */
export function bashReporting(fifo: string): string[] {
  const report = [
    `unset -f trap ${REPORT}`,
    `builtin printf '%s\\0' "\${PWD:-$(builtin pwd)}" "$SHELLOPTS:\${BASHOPTS-}"`,
    "builtin declare -f",
    "builtin printf '\\0'",
    "builtin declare -F",
    "builtin printf '\\0'",
    // A Python environment's `deactivate` needs these, and its `activate` does not export them.
    'builtin export _ "${!_OLD_VIRTUAL_@}"',
    // No program can start with an oversized variable, `env` included. A report with no variables would unset them all.
    `{ /usr/bin/env -0 || { ${UNSET_OVERSIZED}; /usr/bin/env -0; }; } && builtin printf '%s\\0' '${END}'`,
  ];
  // The command may set an exit trap of its own, and the report then goes ahead of that.
  const trap = [
    'builtin trap "$@" || return',
    "((BASH_SUBSHELL)) && return 0",
    'builtin eval "set -- $(builtin trap -p EXIT)"',
    `[[ \${3-} == *${REPORT}* ]] || builtin trap '${AT_EXIT}; '"\${3-}" EXIT`,
  ];
  return [
    reportFunction(report, fifo),
    // In POSIX mode a function of this name is a fatal error.
    `[[ -o posix ]] || trap() { ${trap.join("; ")}; }`,
    `builtin trap '${AT_EXIT}' EXIT`,
  ];
}

/** The same for a plain `sh`, which cannot list its functions. */
export function shReporting(fifo: string): string[] {
  const report = [`printf '%s\\0' "\${PWD:-$(pwd)}" '' '' ''`, `/usr/bin/env -0 && printf '%s\\0' '${END}'`];
  return [reportFunction(report, fifo), `trap '${AT_EXIT}' EXIT`];
}

/** The last whole report in what came through the FIFO. */
export function parseReport(bytes: Buffer): ShellReport | undefined {
  const report = bytes.toString("latin1").split(`\0${END}\0`).at(-2);
  if (report === undefined) return undefined;
  const [cwd, options, functions, declarations, ...variables] = report.split("\0");
  const bytesOf = (text = ""): Buffer => Buffer.from(text, "latin1");
  const assignments = variables.map((variable) => variable.split(/=(.*)/s, 2).map(bytesOf));
  return {
    cwd: bytesOf(cwd),
    options: options?.split(":") ?? [],
    functions: bytesOf(functions),
    functionNames: String(bytesOf(declarations)).match(/\S+$/gm) ?? [],
    variables: new Map(assignments.map(([name, value = bytesOf()]) => [String(name), value])),
  };
}

/**
 * It sets no variable, which would be reported. Its subshell leaves the shell as it was for a later trap,
 * and opens the FIFO for reading too, so that it does not block if the keeper has died.
 */
function reportFunction(report: string[], fifo: string): string {
  return `${REPORT}() { command set -- "$?"; [ -p ${fifo} ] && (${report.join("; ")}) 1<>${fifo}; return "$1"; } 2>/dev/null`;
}

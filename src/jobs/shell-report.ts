// How a command of a named shell tells what it leaves behind: the shell text that writes the report, and its reader.

/** All of it is bytes, since names and values need not be UTF-8. */
export interface ShellReport {
  cwd: Buffer;
  umask: number;
  /** Those that are on, of `set -o` and `shopt` alike. */
  options: string[];
  /** Their definitions, as bash prints them. */
  functions: Buffer;
  functionNames: string[];
  variables: Map<string, Buffer>;
}

const END = "end of report";

/** Linux takes 128 KiB in one variable, and a character takes up to four bytes. */
const UNSET_OVERSIZED = `unset IFS; for __name in $(builtin compgen -e); do __value=\${!__name}; ((\${#__value} < 32000)) || unset "$__name"; done; unset __name __value`;

/** macOS takes these out of the environment of its own programs, `env` among them. */
const PRINT_LOADER_VARIABLES = `(for __name in "\${!DYLD_@}"; do [[ $(builtin declare -p "$__name") != "declare -x"* ]] || builtin printf "%s=%s\\0" "$__name" "\${!__name}"; done)`;

const BASH_REPORT = [
  "builtin unset -f trap",
  "builtin umask",
  `builtin printf "\\0%s\\0%s " "\${PWD:-$(builtin pwd)}" "$SHELLOPTS"`,
  "builtin shopt -s",
  'builtin printf "\\0"',
  "builtin declare -f",
  'builtin printf "\\0"',
  "builtin declare -F",
  'builtin printf "\\0"',
  `[[ -z \${!DYLD_*} ]] || ${PRINT_LOADER_VARIABLES}`,
  // A Python environment's `deactivate` needs these, and its `activate` does not export them.
  'builtin export _ "${!_OLD_VIRTUAL_@}"',
  // No program can start with an oversized variable, `env` included. A report with no variables would unset them all.
  `{ /usr/bin/env -0 || { ${UNSET_OVERSIZED}; /usr/bin/env -0; }; } && builtin printf "%s\\0" "${END}"`,
];

/** A plain `sh` cannot list its functions. */
const SH_REPORT = [
  "umask",
  `printf "%s\\0" "" "\${PWD:-$(pwd)}" "" "" ""`,
  `/usr/bin/env -0 && printf "%s\\0" "${END}"`,
];

/**
 * The command that makes bash report to `fifo`. A script can tell nothing of it: it is a subshell, it leaves `$?` as it
 * was, and the loop over nothing keeps a failure from `set -e` and the ERR trap without firing the DEBUG trap.
 */
export function bashReport(fifo: string): string {
  const report = `builtin set +eux -- "$?"; builtin trap - DEBUG ERR; ${writing(BASH_REPORT, fifo)}; builtin exit "$1"`;
  return `{ (${report}) && for _ in; do :; done; } >/dev/null 2>&1`;
}

export function shReport(fifo: string): string {
  return `(${writing(SH_REPORT, fifo)}; exit 0) 2>/dev/null`;
}

/** The FIFO is opened for reading too, so that this does not block if the keeper has died. */
function writing(report: string[], fifo: string): string {
  // In double quotes, like all of the report, so that it reads the same inside the single quotes of `trap -p`.
  const path = `"${fifo.replace(/["$`\\]/g, "\\$&")}"`;
  return `[ -p ${path} ] && { ${report.join("; ")}; } 1<>${path}`;
}

/** The last whole report in what came through the FIFO. */
export function parseReport(bytes: Buffer): ShellReport | undefined {
  const report = bytes.toString("latin1").split(`\0${END}\0`).at(-2);
  if (report === undefined) return undefined;
  const [umask = "", cwd, options, functions, declarations, ...variables] = report.split("\0");
  const bytesOf = (text = ""): Buffer => Buffer.from(text, "latin1");
  const assignments = variables.map((variable) => variable.split(/=(.*)/s, 2).map(bytesOf));
  return {
    cwd: bytesOf(cwd),
    umask: Number.parseInt(umask, 8),
    options: options?.replaceAll("\ton", "").match(/[^:\s]+/g) ?? [],
    functions: bytesOf(functions),
    functionNames: String(bytesOf(declarations)).match(/\S+$/gm) ?? [],
    variables: new Map(assignments.map(([name, value = bytesOf()]) => [String(name), value])),
  };
}

// The scripts that `hawser setup` writes into a host's directory. They decide in the shell what is not a model's
// command, so that it pays for no Node, and they keep working once Hawser is gone.
import { join } from "node:path";
import { shellQuote } from "../protocol/quote.js";
import type { Change } from "./changes.js";
import type { Context } from "./host.js";

export const NOTICE = "Written by `hawser setup`, and taken out by `hawser setup --undo`.";

/** Marks a variable that is set aside while Hawser's own Node starts. */
export const KEPT_PREFIX = "HAWSER_KEPT_";

/**
 * The program that stands in for a host's shell. `select` is bash that runs all else as it is, and for a model's
 * command leaves in "$@" the shell's whole command line, the script last.
 */
export function shellScript({ hawser }: Context, host: string, file: string, select: string): Change {
  const [node, shim] = [hawser.node, hawser.shim].map(shellQuote);
  const defaults = Object.entries(hawser.variables).map(
    ([name, value]) => `[[ $${name} ]] || export ${name}=${shellQuote(value)}\n`,
  );
  // With -p, bash reads no BASH_ENV and takes in no functions, and yet passes both on.
  const text = `#!${hawser.bash} -p
# ${NOTICE}
set +p 2>/dev/null
if [[ $1 == --plainly ]]; then shift; else
${select.replace(/^/gm, "  ")}
${defaults.map((line) => `  ${line}`).join("")}  if [[ -x ${node} && -f ${shim} ]]; then
    # These are for the command's Node, not for Hawser's.
    for _hawser in "\${!NODE_@}" \${OPENSSL_CONF+OPENSSL_CONF}; do
      export "${KEPT_PREFIX}$_hawser=\${!_hawser}"
      unset "$_hawser"
    done
    # Node raises its limit on open files as it starts.
    _hawser=($(ulimit -Sn; ulimit -Hn))
    if [[ $_hawser != "\${_hawser[1]}" ]]; then
      set -- "$BASH" -pc 'set +p 2>/dev/null; ulimit -Sn "$0"; exec "$@"' "$_hawser" "$@"
    fi
    exec ${node} ${shim} ${host} "$0" "$@"
  fi
fi

# Hawser cannot run the command. The shell still does, unless that would get round a guard.
_hawser=\${HAWSER_CONFIG:-\${HAWSER_HOME:-$HOME/.hawser}/config.json}
[[ $_hawser != "~/"* ]] || _hawser=$HOME\${_hawser:1}
if [[ $HAWSER_CONFIG || -e $_hawser || -L $_hawser ]]; then
  if [[ ! -r $_hawser || $(<"$_hawser") =~ (policy|sandbox)[\\"\\']?[[:space:]]*: ]]; then
    echo "hawser: Not run: $_hawser may set a policy or a sandbox, and Hawser cannot start." \\
      "The user has to install it and run hawser setup again, or take those settings out." >&2
    exit 125
  fi
fi
exec "$@"
`;
  return { kind: "file", file, text, executable: true };
}

/** A `select` for a host that is given the script as its shell, and also opens terminals with it. */
export function standIn(shell: string): string {
  return `[[ $# == 2 && $1 == -c ]] || exec ${shellQuote(shell)} "$@"\nset -- ${shellQuote(shell)} "$@"`;
}

/** Shell text that gives a variable back the value that Hawser's took the place of. */
export function restore(name: string, value: string | undefined): string {
  return value === undefined ? `unset ${name}` : `export ${name}=${shellQuote(value)}`;
}

/** Bash that reads the file in `BASH_ENV`, as bash would have. */
export const READ_BASH_ENV = `if [[ -r \${BASH_ENV-} ]]; then . "$BASH_ENV"; fi`;

/** The hook for a host's own file tools. It takes the call as JSON, and exits with 2 to refuse it. */
export function hookScript({ own, hawser }: Context): Change {
  const [node, cli] = [hawser.node, hawser.cli].map(shellQuote);
  const text = `#!${hawser.bash} -p
# ${NOTICE}
call=$(cat)
[[ $call == *"[REDACTED"* && -x ${node} && -f ${cli} ]] || exit 0
printf %s "$call" | NODE_OPTIONS= ${node} ${cli} check-write
`;
  return { kind: "file", file: join(own, "check-write"), text, executable: true };
}

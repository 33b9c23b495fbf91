import { shellQuote } from "../protocol/quote.js";

export interface SentinelSettings {
  /** The names that it may be run by. Under any other, it records the first. */
  names: readonly string[];
  /** The audit's directory, whose path needs no quoting. */
  directory: string;
  /** The directory on `PATH` that holds it. Without one, it is mounted over the real program. */
  bin?: string;
  /** The number of the sandbox that it is for. */
  namespace?: number;
  /** Where the walk through the ancestors stops. */
  auditPid: number;
  /** Paths that no sentinel covers. */
  sh: string;
  cat: string;
  /** Shell code that runs the real program, which is `$hawser_real`. Without it, the sentinel exits with 127. */
  passThrough?: string;
}

/**
 * A POSIX shell script whose only child process is one `cat`. Its variables have a prefix, so as not to change any that
 * the real program would inherit.
 *
 * A record can be larger than an atomic write, so each has a file of its own, and the ledger only orders their names.
 */
export function sentinelScript(settings: SentinelSettings): string {
  const { names, directory, bin, namespace, auditPid, sh, cat, passThrough } = settings;
  const findReal = bin ? searchPath(bin) : "hawser_real=$0";
  return `#!${sh}
hawser_name=\${0##*/}
case $hawser_name in (${names.map(shellQuote).join("|")}) ;; *) hawser_name=${shellQuote(names[0] ?? "")} ;; esac
{
  hawser_pid=$PPID hawser_pids= hawser_cmdlines=
  while [ "$hawser_pid" -gt 1 ] && [ "$hawser_pid" != ${auditPid} ]; do
    hawser_pids="$hawser_pids $hawser_pid"
    hawser_cmdlines="$hawser_cmdlines /proc/$hawser_pid/cmdline ${directory}/boundary"
    hawser_key=
    while read -r hawser_key hawser_pid && [ "$hawser_key" != PPid: ]; do :; done </proc/$hawser_pid/status
    [ "$hawser_key" = PPid: ] || break
  done

  hawser_id=${namespace === undefined ? "" : `${namespace}-`}$$
  while [ -e ${directory}/record-$hawser_id ]; do hawser_id=$hawser_id+; done
  printf '%s\\0' "$hawser_name" "$0" $$ $PPID "$PWD" "$hawser_pids" $# "$@" >${directory}/record-$hawser_id
  echo $hawser_id >>${directory}/ledger
  [ -z "$hawser_pids" ] || LC_ALL=C ${shellQuote(cat)} $hawser_cmdlines >>${directory}/record-$hawser_id
} 2>/dev/null
${passThrough === undefined ? "" : `${findReal}\n[ -z "$hawser_real" ] || { ${passThrough}; }`}
printf '%s: not found (hawser audit)\\n' "$hawser_name" >&2
exit 127
`;
}

/**
 * Searches the directories after the sentinels'. A version manager's shim may search `PATH` again and so come back here
 * in the same process; then the search goes on after the shim.
 */
function searchPath(bin: string): string {
  return `hawser_after=${bin} hawser_real= hawser_shim=\${HAWSER_AUDIT_PASSED#$$:}
case $HAWSER_AUDIT_PASSED in $$:*/"$hawser_name")
  read -r hawser_line <"$hawser_shim"
  case $hawser_line in '#!'*) hawser_after=\${hawser_shim%/*} ;; esac
esac
hawser_rest=:$PATH:
hawser_rest=\${hawser_rest#*:"$hawser_after":}
while [ -z "$hawser_real" ] && [ -n "$hawser_rest" ]; do
  hawser_real=\${hawser_rest%%:*}/$hawser_name hawser_rest=\${hawser_rest#*:}
  [ -f "$hawser_real" ] && [ -x "$hawser_real" ] && ! [ "$hawser_real" -ef "$0" ] || hawser_real=
done
export HAWSER_AUDIT_PASSED="$$:$hawser_real"`;
}

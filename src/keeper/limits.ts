// Gives a job its caller's resource limits, niceness and CPUs. `posix_spawn` can set none of them, and a keeper that
// lowered its own could not raise them again. So where they differ, the job starts through `prlimit`, `nice` and
// `taskset`, each of which replaces itself with the next.
import { findProgram } from "../process/find-program.js";
import type { Attributes } from "../protocol/attributes.js";

const SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin";

/** `prlimit`'s names, in the order of `/proc/self/limits`. The limit on locks is a tree's mark, and is left alone. */
const RESOURCES =
  "cpu fsize data stack core rss nproc nofile memlock as - sigpending msgqueue nice rtprio rttime".split(" ");

export interface LimitsPlan {
  /** The programs to put ahead of the job's own. */
  wrapper: string[];
  /** What the keeper cannot give, a phrase each. */
  shortfalls: string[];
}

interface Limit {
  name: string;
  soft: number;
  hard: number;
}

export function planLimits(own: Attributes, wanted: Attributes): LimitsPlan {
  const plan: LimitsPlan = { wrapper: [], shortfalls: [] };
  const wrap = (name: string, what: string, args: string[]): void => {
    const program = findProgram(name, SYSTEM_PATH, "/");
    if (program) plan.wrapper.push(program, ...args);
    else plan.shortfalls.push(`other ${what} (${name} is not installed)`);
  };

  if (wanted.cpus !== own.cpus && wanted.cpus !== "") wrap("taskset", "CPUs", ["-c", wanted.cpus]);
  if (wanted.nice > own.nice) wrap("nice", "niceness", ["-n", String(wanted.nice - own.nice)]);
  if (wanted.nice < own.nice) plan.shortfalls.push(`a niceness of ${own.nice} instead of ${wanted.nice}`);

  // The limits come last, so that a low one cannot keep the other two from starting.
  const ownLimits = parseLimits(own.limits);
  const flags = parseLimits(wanted.limits).flatMap(({ name, soft, hard }, index) => {
    const has = ownLimits[index];
    const resource = RESOURCES[index] ?? "-";
    if (!has || resource === "-") return [];
    if (hard > has.hard) plan.shortfalls.push(`${name} of ${textOf(has.hard)} instead of ${textOf(hard)}`);
    const given = [Math.min(soft, has.hard), Math.min(hard, has.hard)];
    return given[0] === has.soft && given[1] === has.hard ? [] : `--${resource}=${given.map(textOf).join(":")}`;
  });
  if (flags.length > 0) wrap("prlimit", "resource limits", [...flags, "--"]);
  return plan;
}

function parseLimits(table: string): Limit[] {
  const numberOf = (text = ""): number => (text === "unlimited" ? Infinity : Number(text));
  return [...table.matchAll(/^(Max [a-z ]+?) +(\d+|unlimited) +(\d+|unlimited)/gm)].map(
    ([, name = "", soft, hard]) => ({
      name: name.toLowerCase(),
      soft: numberOf(soft),
      hard: numberOf(hard),
    }),
  );
}

function textOf(limit: number): string {
  return limit === Infinity ? "unlimited" : String(limit);
}

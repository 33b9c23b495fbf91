// A call can reach a watched program without naming its file and without meeting its sentinel: through a link, through
// a `#!` line, or by its name on a PATH of the caller's own.
import { findProgram } from "../../process/find-program.js";
import { interpreterOf } from "../interpreter.js";
import { BUN_NAMES, lastName, type Mention } from "../programs.js";
import { realpathSync } from "./fs.js";

interface Lookup {
  watched: ReadonlySet<string>;
  /** The directory of the sentinels. */
  bin: string | undefined;
  path: string | undefined;
  cwd: string;
}

/** The commands of those launches. `mentions` are the watched programs in the call's script, if it has one. */
export function launchesPastSentinels(cmd: string[], mentions: Mention[], lookup: Lookup): string[][] {
  const { watched, bin, path, cwd } = lookup;
  const isReal = (program: string, searched: string | undefined): boolean => {
    const file = watched.has(lastName(program)) && findProgram(program, searched, cwd);
    if (!file || file === `${bin}/${program}`) return false;
    // `bun --bun` puts a link to itself on PATH, by the name of `node`.
    return BUN_NAMES.has(lastName(program)) || !BUN_NAMES.has(lastName(realpathSync.native(file)));
  };
  const byName = mentions
    .filter((it) => it.isCommand && !it.program.includes("/") && isReal(it.program, it.path(path)))
    .map(({ program, args }) => [program, ...args()]);

  const [program = "", ...args] = cmd;
  const file = watched.has(lastName(program)) ? undefined : findProgram(program, path, cwd);
  if (!file) return byName;
  const target = realpathSync.native(file);
  if (watched.has(lastName(target))) return [[target, ...args], ...byName];
  const interpreter = interpreterOf(file);
  const script = program.includes("/") ? program : file;
  return interpreter && isReal(interpreter[0] ?? "", path) ? [[...interpreter, script, ...args], ...byName] : byName;
}

import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { findProgram } from "../process/find-program.js";
import { HawserError } from "../protocol/errors.js";
import { lastName, mentionsIn, scriptOf } from "./programs.js";
import type { Attempt } from "./records.js";

export const SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** Each is one file that acts as many programs, by the name that it is run under. */
const MULTI_CALL = new Set([
  "busybox",
  "toybox",
  "coreutils",
  "bun",
  "bun.exe",
  "mise",
  "volta-shim",
  "rustup",
  "snap",
]);

/** The real files of the watched programs, each with the watched names that lead to it. */
export function filesToMask(watch: readonly string[], path: string, cwd: string): Map<string, string[]> {
  const directories = new Set([path, SYSTEM_PATH, dirname(process.execPath)].join(delimiter).split(delimiter));
  const files = new Map<string, string[]>();
  for (const program of watch) {
    const name = lastName(program);
    const given = findProgram(program, "", cwd);
    if (program !== name && !given) throw cannotMask(`${program} is not a program`);
    const onPath = [...directories].map((directory) => findProgram(name, directory, cwd));
    for (const found of program === name ? onPath : [given, ...onPath]) {
      if (!found) continue;
      const file = realpathSync(found);
      if (MULTI_CALL.has(lastName(file)) && !lastName(file).startsWith(name)) {
        throw cannotMask(`${found} is a link to ${file}, which is other programs too`);
      }
      files.set(file, [...new Set([...(files.get(file) ?? []), name])]);
    }
  }
  return files;
}

/**
 * The start of a command that runs the rest with each stand-in mounted over its file. The mirror shows the whole tree
 * unmasked, because a real program finds its libraries from its own path. It is read-only, so that nothing which
 * empties a temporary directory can reach the files behind it.
 */
export function maskCommand(bwrap: string, mirror: string, standIns: Map<string, string>): string[] {
  const mounts = [...standIns].flatMap(([file, standIn]) => ["--ro-bind", standIn, file]);
  return [bwrap, "--dev-bind", "/", "/", "--ro-bind", "/", mirror, ...mounts, "--"];
}

/**
 * A masked file cannot run unseen. So where a shell command names one and no sentinel ran, as in `ls /usr/bin/node`,
 * there was no launch; and where it names one through a variable, the sentinel has counted it.
 */
export function withoutMereMentions(attempts: Attempt[], masked: Map<string, string[]>): Attempt[] {
  const seen = new Set(attempts.flatMap(({ sentinel, trace }) => (sentinel && trace ? [trace] : [])));
  return attempts.filter(({ sentinel, trace, argv: [name = ""] }) => {
    const script = trace && scriptOf(trace.cmd);
    if (sentinel || !script || lastName(trace.cmd[0] ?? "") === name) return true;
    return mentionsIn(script, new Set([name])).some(({ program }) => {
      if (!program.includes("/")) return false;
      const found = findProgram(program, "", trace.cwd);
      if (found) return !masked.has(realpathSync(found));
      return /[$~]|^[^/]/.test(program) ? !seen.has(trace) : !existsSync(program);
    });
  });
}

export function cannotMask(reason: string): HawserError {
  return new HawserError("sandbox_unavailable", `Cannot mask the watched programs: ${reason}.`);
}

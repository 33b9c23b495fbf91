import { execFile, execFileSync } from "node:child_process";
import { errnoOf } from "../../protocol/errors.js";
import { MIB } from "../../protocol/limits.js";
import { findProgram } from "../find-program.js";

/** How the system's utilities are run: the same whoever started this process. */
const UTILITY_OPTIONS = {
  env: { PATH: `/bin:/usr/bin:/sbin:/usr/sbin:${process.env.PATH ?? ""}`, LC_ALL: "C", TZ: "UTC" },
  cwd: "/",
  encoding: "utf8",
  maxBuffer: 256 * MIB,
  timeout: 10_000,
  killSignal: "SIGKILL",
} as const;

const SHORTAGES = ["EAGAIN", "EMFILE", "ENFILE", "ENOMEM", "ENOBUFS", "ETIMEDOUT"];

/** A shortage passes. Any other failure means that the utility is of no use here. */
export function isShortage(error: unknown): boolean {
  return SHORTAGES.includes(errnoOf(error) ?? "");
}

export function runUtility(name: string, args: string[], stdin: number | "ignore" = "ignore"): string {
  return execFileSync(name, args, { ...UTILITY_OPTIONS, stdio: [stdin, "pipe", "pipe"] });
}

/** What it printed, which is nothing if it could not run. */
export function runUtilityAsync(
  name: string,
  args: string[],
  timeout: number = UTILITY_OPTIONS.timeout,
): Promise<string> {
  const printed = new Promise<string>((resolve) =>
    execFile(name, args, { ...UTILITY_OPTIONS, timeout }, (_, stdout) => resolve(stdout)),
  );
  // Node throws some causes at once, such as a sandbox's EPERM.
  return printed.catch(() => "");
}

export function findUtility(name: string): string | undefined {
  return findProgram(name, UTILITY_OPTIONS.env.PATH, "/");
}

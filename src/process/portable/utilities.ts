import { execFileSync } from "node:child_process";
import { MIB } from "../../protocol/limits.js";
import { findProgram } from "../find-program.js";

/** How the system's utilities are run: the same whoever started this process. */
export const UTILITY_OPTIONS = {
  env: { PATH: `/bin:/usr/bin:/sbin:/usr/sbin:${process.env.PATH ?? ""}`, LC_ALL: "C", TZ: "UTC" },
  cwd: "/",
  encoding: "utf8",
  maxBuffer: 256 * MIB,
} as const;

export function runUtility(name: string, args: string[], stdin: number | "ignore" = "ignore"): string {
  return execFileSync(name, args, { ...UTILITY_OPTIONS, stdio: [stdin, "pipe", "pipe"] });
}

export function findUtility(name: string): string | undefined {
  return findProgram(name, UTILITY_OPTIONS.env.PATH, "/");
}

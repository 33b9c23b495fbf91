import { accessSync, constants, existsSync } from "node:fs";
import { constants as os } from "node:os";
import { resolve } from "node:path";
import { getSystemErrorMap } from "node:util";
import { errnoOf } from "../protocol/errors.js";
import { formatBytes } from "../protocol/limits.js";
import { LaunchError, type LaunchRequest } from "./backend.js";
import { findProgram } from "./find-program.js";
import { ARGUMENT_BYTES } from "./shell.js";

/** The file to execute, for a request that the kernel would take as it is meant. */
export function programOf(request: LaunchRequest): string {
  const [name = ""] = request.argv;
  if (request.cwd.includes("\0") || request.argv.some((argument) => argument.includes("\0"))) {
    throw new LaunchError("EINVAL", "A command or directory cannot contain a NUL character.");
  }
  const file = name.includes("/") ? name : findProgram(name, request.env.PATH, request.cwd);
  if (!file) throw new LaunchError("ENOENT", `Cannot run "${name}": it is not on the PATH (ENOENT).`);
  return file;
}

/** For a way of launching that cannot itself report that the directory or the program is unusable. */
export function checkedProgramOf(request: LaunchRequest): string {
  const file = programOf(request);
  checkDirectory(request.cwd);
  if (process.platform === "linux" && largestPart(request).bytes >= ARGUMENT_BYTES) throw cannotRun(request, "E2BIG");
  if (findProgram(file, undefined, request.cwd)) return file;
  throw cannotRun(request, existsSync(resolve(request.cwd, file)) ? "EACCES" : "ENOENT");
}

/** The environment as `NAME=value` strings. */
export function environOf({ env }: Pick<LaunchRequest, "env">): string[] {
  return Object.keys(env).map((name) => {
    const entry = `${name}=${env[name]}`;
    if (name.includes("=") || entry.includes("\0")) {
      throw new LaunchError("EINVAL", `The variable ${JSON.stringify(name)} has a NUL in it, or "=" in its name.`);
    }
    return entry;
  });
}

function checkDirectory(cwd: string): void {
  try {
    accessSync(`${cwd}/.`, constants.X_OK);
  } catch (error) {
    throw failure(`Cannot enter the directory ${cwd}`, errnoOf(error));
  }
}

/** The kernel gives the same codes for the directory as for the program, so this finds out which it was. */
export function failLaunch(request: LaunchRequest, error: unknown): never {
  const code = errnoOf(error);
  if (error instanceof LaunchError || !code) throw error;
  checkDirectory(request.cwd);
  throw cannotRun(request, code);
}

export function cannotRun(request: LaunchRequest, code: string): LaunchError {
  const largest = code === "E2BIG" && largestPart(request);
  const cause = largest ? ` with ${formatBytes(largest.bytes)} in ${largest.name}` : "";
  return failure(`Cannot run "${request.argv[0]}"${cause}`, code);
}

function largestPart({ argv, env }: LaunchRequest): { name: string; bytes: number } {
  const parts = [
    ...argv.map((text, index) => ({ name: `argument ${index}`, bytes: Buffer.byteLength(text) })),
    ...Object.entries(env).map(([name, text]) => ({ name: `the variable ${name}`, bytes: Buffer.byteLength(text) })),
  ];
  return parts.reduce((largest, part) => (part.bytes > largest.bytes ? part : largest));
}

function failure(what: string, code = "EINVAL"): LaunchError {
  const reason = getSystemErrorMap().get(-os.errno[code as keyof typeof os.errno])?.[1] ?? "failed";
  return new LaunchError(code, `${what}: ${reason} (${code}).`);
}

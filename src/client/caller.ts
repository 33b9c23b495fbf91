import { ownAttributes } from "../protocol/attributes.js";
import type { Caller } from "../protocol/session.js";
import { currentDirectory } from "./locate.js";

/** What a program that this process started now would inherit. */
export function currentCaller(cwd?: string): Caller {
  return {
    cwd: cwd || currentDirectory(),
    env: copyOfEnvironment(),
    umask: process.umask(),
    attributes: ownAttributes(),
  };
}

/** Each launch pays for this, and spreading `process.env` takes twice as long. */
function copyOfEnvironment(): Record<string, string> {
  const copy: Record<string, string> = {};
  for (const name of Object.getOwnPropertyNames(process.env)) copy[name] = process.env[name] as string;
  return copy;
}

import type { Environment } from "../../process/backend.js";
import { MARK_VARIABLE } from "../../process/mark.js";
import { packageFile } from "../../protocol/package.js";
import { TICKET_VARIABLE } from "./messages.js";

const PRELOAD_OPTION = `--require "${packageFile("dist/warm/handoff/preload.cjs").replace(/["\\]/g, "\\$&")}"`;

/** A job's environment, in which the tools ask for a worker. */
export function withPreload(env: Environment, offer: string): Environment {
  return { ...env, NODE_OPTIONS: `${ownOptions(env)} ${PRELOAD_OPTION}`.trim(), [TICKET_VARIABLE]: offer };
}

/** A tool's environment without what ties it to one job. */
export function workerEnvironment(env: Environment): Environment {
  const { NODE_OPTIONS: _options, [TICKET_VARIABLE]: _ticket, [MARK_VARIABLE]: _mark, ...rest } = env;
  const options = ownOptions(env);
  return options ? { ...rest, NODE_OPTIONS: options } : rest;
}

function ownOptions({ NODE_OPTIONS = "" }: Environment): string {
  return NODE_OPTIONS.replaceAll(PRELOAD_OPTION, "").trim();
}

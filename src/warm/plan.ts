import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Environment } from "../process/backend.js";
import { HawserError } from "../protocol/errors.js";
import { packageFile } from "../protocol/package.js";
import { findInstallation, type Installation } from "./installation.js";
import type { Invocation } from "./invocation.js";
import { isTool, TOOLS, type ToolName } from "./tools/catalog.js";

export const FRESH_RUNNER = packageFile("dist/warm/worker/fresh.js");

type Argv = [program: string, ...args: string[]];

/** What makes one worker differ from another, besides its environment. */
export interface WorkerPlan {
  node: string;
  tool?: ToolName;
  /** The handler that it loads. */
  module: string;
  /** What its commands see as `process.argv[1]`. */
  script: string;
  /** Where the links of that path lead, which an upgrade can change and leave the old files as they are. */
  program?: string;
  /** The arguments that take effect as modules load. */
  loadFlags: string[];
  /** What the fresh command's shim would set. */
  env?: Environment;
}

/** A command as a fresh process runs it, with its worker, or with why none could serve it exactly. */
type Ways = { fresh: Argv } & ({ worker: WorkerPlan } | { worker?: undefined; cold: string });

/** The name of a built-in handler, or the absolute path of a module. */
export function resolveHandler(handler: string | URL, cwd: string): string {
  if (handler instanceof URL || handler.startsWith("file:")) return fileURLToPath(handler);
  return isTool(handler) ? handler : resolve(cwd, handler);
}

type CommandLine = Pick<Invocation, "args" | "cwd" | "env">;

export function planCommand(handler: string, call: CommandLine, node: string): Ways {
  if (!isTool(handler)) {
    const fresh: Argv = [node, FRESH_RUNNER, handler, ...call.args];
    const obstacle = ownFileIn(call.args);
    if (obstacle) return { fresh, cold: `no worker serves ${obstacle}` };
    return { fresh, worker: { node, module: handler, script: handler, loadFlags: [] } };
  }
  return planTool(installationOf(handler, call.cwd, call.env.PATH), call, node);
}

/** The command that a handler stands in for, as a user would run it. */
export function freshArgv(handler: string, args: readonly string[], cwd: string, path: string | undefined): string[] {
  if (!isTool(handler)) return [process.execPath, FRESH_RUNNER, handler, ...args];
  return [installationOf(handler, cwd, path).script, ...args];
}

function installationOf(tool: ToolName, cwd: string, path: string | undefined): Installation {
  const installation = findInstallation(tool, cwd, path);
  if (installation) return installation;
  throw new HawserError(
    "worker_failed",
    `Found no ${tool} in a node_modules at or above ${cwd}, or on PATH. Install ${TOOLS[tool].package}.`,
  );
}

export function planTool(
  { tool, script, shim, program }: Installation,
  { args, env }: CommandLine,
  node: string,
): Ways {
  const { majors, unserved } = TOOLS[tool];
  if (!program) return { fresh: [script, ...args], cold: `only version ${majors.join(" or ")} can be kept warm` };
  const fresh: Argv = shim ? [script, ...args] : [node, script, ...args];
  const obstacle = unserved(args, env) ?? ownFileIn(args);
  if (obstacle) return { fresh, cold: `no worker serves ${obstacle}` };
  const worker: WorkerPlan = {
    node,
    tool,
    module: packageFile(`dist/warm/tools/${tool}.js`),
    script: shim?.target ?? script,
    program,
    loadFlags: args.filter((arg) => COLOR_FLAG.test(arg)),
  };
  if (shim?.nodePath) worker.env = { NODE_PATH: [shim.nodePath, env.NODE_PATH].filter(Boolean).join(":") };
  return { fresh, worker };
}

/** A path that means something else in each process, such as the shell's for `<(…)`. A worker has only descriptors 0 to 2. */
function ownFileIn(args: readonly string[]): string | undefined {
  return args.find((arg) => /(^|=)\/(dev\/tty$|(dev|proc\/self)\/fd\/(?![012]$))/.test(arg));
}

/** Colour libraries read these from `process.argv` once. */
const COLOR_FLAG = /^--(no-)?colors?(=|$)/;

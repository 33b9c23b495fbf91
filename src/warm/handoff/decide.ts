import { basename } from "node:path";
import { planLimits } from "../../keeper/limits.js";
import { differenceInRights } from "../../keeper/rights.js";
import { isNewer } from "../../keeper/versions.js";
import { confinement, ownAttributes } from "../../protocol/attributes.js";
import { identify } from "../installation.js";
import type { Invocation } from "../invocation.js";
import { FRESH_RUNNER, planCommand, planTool, type WorkerPlan } from "../plan.js";
import { isTool } from "../tools/catalog.js";
import { workerEnvironment } from "./environment.js";
import type { ToolProcess } from "./messages.js";

export type Decision = { name: string } & ({ cold: string } | { plan: WorkerPlan; invocation: Invocation });

const OLDEST_NODE = "20.12.0";

/** Node's options that run other code in the process, or watch it. */
const INSTRUMENTING = /(?:^|\s)(-r\b|--[\w-]*(?:require|import|loader|inspect|prof|permission)[\w-]*)/;

/** What to do with a process that asks for a worker. Nothing if it runs none of `handlers`. */
export function decide(asking: ToolProcess, handlers: readonly string[]): Decision | undefined {
  const { cwd, umask, streams } = asking;
  const [node = "", script = "", ...words] = asking.argv;
  const isModule = script === FRESH_RUNNER;
  const handler = isModule ? words[0] : basename(script).replace(/\.c?js$/, "");
  if (handler === undefined || !handlers.includes(handler)) return undefined;

  const args = isModule ? words.slice(1) : words;
  const invocation: Invocation = { args, cwd, env: workerEnvironment(asking.env), umask, stdin: "open", streams };
  const name = basename(handler);
  const obstacle = obstacleIn(asking, invocation);
  if (obstacle) return { name, cold: obstacle };
  const plan = isTool(handler)
    ? planTool(identify(handler, script), invocation, node)
    : planCommand(handler, invocation, node);
  return plan.worker ? { name, plan: plan.worker, invocation } : { name, cold: plan.cold };
}

/** Why no worker can be like this process. */
function obstacleIn(asking: ToolProcess, { cwd, env }: Invocation): string | undefined {
  // A worker has the keeper's rights and limits, and so would take the tool out of a sandbox.
  const own = { confinement: confinement(), attributes: ownAttributes() };
  const { wrapper, shortfalls } = planLimits(own.attributes, asking.rights.attributes);
  const difference = differenceInRights(asking.rights, own) ?? (wrapper.length + shortfalls.length > 0 && "limits");
  if (difference) return `it has other ${difference} than the keeper`;
  const { node = "", bun, deno, electron } = asking.versions;
  if (isNewer(OLDEST_NODE, node) || bun || deno || electron) return `a worker needs Node ${OLDEST_NODE} or later`;
  if (asking.attached) return "it has a terminal, or a channel to its parent";
  if (cwd.includes("\ufffd")) return "its directory's name is not UTF-8";
  const flag = asking.nodeFlags[0] ?? INSTRUMENTING.exec(env.NODE_OPTIONS ?? "")?.[1];
  return flag && `Node was given ${flag}`;
}

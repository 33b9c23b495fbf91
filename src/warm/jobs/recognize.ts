import { basename } from "node:path";
import type { WarmCandidate } from "../../operations/warm.js";
import type { Environment } from "../../process/backend.js";
import { findProgram } from "../../process/find-program.js";
import { identify } from "../installation.js";
import { FRESH_RUNNER, planCommand, planTool, type WorkerPlan } from "../plan.js";
import { isTool } from "../tools/catalog.js";
import { behindNpx, type ProgramCall } from "./npx.js";
import { plainCall } from "./plain-call.js";

interface WarmCall {
  plan: WorkerPlan;
  args: string[];
  env: Environment;
}

/** A worker only ever stands in for the very command that the job would run, which is what the policy has judged. */
export async function recognize(candidate: WarmCandidate): Promise<WarmCall | undefined> {
  const { handlers, forced, request } = candidate;
  const { cwd } = request;
  const call = await callOf(candidate);
  if (!call) return undefined;
  const { program, args, env } = call;
  const handler = forced ?? handlers.find((listed) => isTool(listed) && listed === basename(program));
  if (handler === undefined) return undefined;

  if (!isTool(handler)) {
    const [runner, module, ...rest] = args;
    const plan = planCommand(handler, { args: rest, cwd, env }, program).worker;
    return plan && runner === FRESH_RUNNER && module === handler ? { plan, args: rest, env } : undefined;
  }
  // The Node that the tool's `#!/usr/bin/env node` would find.
  const node = findProgram("node", env.PATH, cwd);
  const plan = node && planTool(identify(handler, program), { args, cwd, env }, node).worker;
  return plan ? { plan, args, env } : undefined;
}

async function callOf(candidate: WarmCandidate): Promise<ProgramCall | undefined> {
  const { cwd, env } = candidate.request;
  const [name, ...args] = (await wordsOf(candidate)) ?? [];
  // Bash would call an exported function of that name instead.
  const program = name && !(`BASH_FUNC_${name}%%` in env) && findProgram(name, env.PATH, cwd);
  if (!program) return undefined;
  return basename(program) === "npx" ? behindNpx({ program, args, env }, cwd) : { program, args, env };
}

async function wordsOf({ command, request, handlers }: WarmCandidate): Promise<readonly string[] | undefined> {
  if (command === undefined) return request.argv;
  return handlers.some((handler) => command.includes(handler)) ? plainCall(command) : undefined;
}

import { commandLineOf, redactorOf, secretsOf } from "../engine/plan.js";
import { guardLaunch } from "../guard/guard.js";
import { jobIdFor } from "../jobs/job-id.js";
import type { Started } from "../operations/call.js";
import { type Call, callerOf, type LaunchParams } from "../operations/call.js";
import { admissionOf, isSandboxed } from "../operations/guards.js";
import { newRecord } from "../operations/new-record.js";
import { findProgram } from "../process/find-program.js";
import { HawserError, messageOf } from "../protocol/errors.js";
import type { Computer } from "../settings/settings.js";
import type { Channel } from "./channel.js";
import type { Computers } from "./computers.js";
import { type Allocation, pinCluster } from "./nomad.js";
import { Unanswered } from "./nomad-api.js";
import { awaitPlacement } from "./reconcile.js";
import { askerOf } from "./relay.js";
import type { RemoteExecution } from "./remote-execution.js";
import { RELAY, type ShellFacts } from "./wire.js";

/** The computer of that name, as this caller's settings and variables define it. */
export function definitionOf(name: string, call: Call): Computer {
  const { computers = {} } = call.session.settings;
  const caller = callerOf(call);
  const definition = Object.hasOwn(computers, name) ? computers[name] : undefined;
  if (!definition) {
    const known = Object.keys(computers).join(", ");
    const hint = known ? `The computers are: ${known}.` : "None is configured: add it to `computers` in the settings.";
    throw new HawserError("invalid_params", `Unknown computer "${name}". ${hint}`);
  }
  if (!("nomad" in definition)) return definition;
  if (findProgram("nomad", caller.env.PATH ?? "", caller.cwd))
    return { nomad: pinCluster(definition.nomad, caller.env) };
  throw new HawserError("computer_unreachable", `The computer "${name}" needs the nomad program on this PATH.`);
}

/** Checks a launch for another computer and records it. Nothing has been sent when this returns. */
export async function recordLaunch(computers: Computers, params: LaunchParams, call: Call): Promise<Started> {
  const { runtime, session } = call;
  const { computer = "", workdir = "~" } = params;
  const caller = callerOf(call);
  const jobId = jobIdFor({ scope: call.scope });
  const definition = definitionOf(computer, call);
  refuseUnfit(params, definition, call);
  runtime.admitLaunch(call, params);
  const place = computers.placeOf(computer, definition, jobId);
  const { channel, allocation } = place;
  channel.useCaller(caller);
  if (session.settings.policy) await applyPolicy(jobId, params, channel, call);
  const generation = allocation ? "" : (await channel.connect(call.signal)).status.generation;

  call.signal.throwIfAborted();
  runtime.refuseIfLeaving();
  const secrets = secretsOf(params, { ...caller.env, ...params.env });
  const command = redactorOf({ redact: session.settings.redact, secrets }).text(commandLineOf(params));
  const record = newRecord(params, call, {
    jobId,
    command,
    cwd: workdir,
    mark: 0,
    computer,
    generation,
    remote: { definition },
  });
  const synced = params.background === true || params.key !== undefined;
  const job = runtime.jobs.create({ ...record, mirror: record.mirror ?? "state" }, { synced });
  const execution = computers.attach(job, place);
  if (allocation) await enqueue(execution, allocation).finally(() => computers.follow(execution));
  return { job, fresh: true };
}

function refuseUnfit({ computer, shell }: LaunchParams, definition: Computer, { session }: Call): void {
  if (isSandboxed(session)) {
    const message = `The sandbox that is set here cannot confine a job on the computer "${computer}", so nothing was run. Use settings without it, and set a sandbox in that computer's own.`;
    throw new HawserError("sandbox_unavailable", message);
  }
  if (shell !== undefined && "nomad" in definition) {
    const message = `Each job on "${computer}" has an allocation of its own, so no named shell can carry over. Use workdir and env.`;
    throw new HawserError("unsupported", message);
  }
}

/** No file here says anything of the far side's, so the policy gets a place in which names match only as spelled. */
async function applyPolicy(jobId: string, params: LaunchParams, channel: Channel, call: Call): Promise<void> {
  const { computer, command, argv = ["bash"], workdir, shell, stdin, pty = false } = params;
  let facts: ShellFacts | undefined;
  if (shell !== undefined) {
    const { peer } = await channel.connect(call.signal);
    const question = { name: "shell", params: { shell, workdir }, asker: askerOf(call) };
    facts = await peer.call<ShellFacts>(RELAY, question, { signal: call.signal }).catch((error) => {
      throw peer.open ? error : channel.unreachable("The link broke. Nothing was run.");
    });
  }
  const admission = admissionOf(call, jobId);
  const launch = {
    command,
    argv,
    stdin: stdin?.toString(),
    terminal: pty,
    shellFunctions: facts?.functions,
    cwd: `${computer}:${workdir ?? facts?.cwd ?? "~"}`,
    env: { PATH: "/dev/null" },
    explicitEnv: { ...facts?.env, ...params.env },
  };
  await guardLaunch({ ...launch, project: admission.project, stateDir: admission.stateDir }, admission);
}

async function enqueue(execution: RemoteExecution, allocation: Allocation): Promise<void> {
  const { job, place } = execution;
  job.apply({ type: "queued", reason: "Nomad has not placed it yet.", blocked: false });
  try {
    await allocation.submit();
    void awaitPlacement(execution, allocation);
  } catch (error) {
    const message = messageOf(error);
    execution.refusal = { message, callerWaits: true };
    execution.neverLaunched(message);
    // A submission that may have been taken is released like any other.
    if (!(error instanceof Unanswered)) job.remove();
    throw place.channel.unreachable(`${message} Nothing was run.`);
  }
}

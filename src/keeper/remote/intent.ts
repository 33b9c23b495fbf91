import type { Channel } from "../../computers/channel.js";
import { pinCluster } from "../../computers/nomad.js";
import { Unanswered } from "../../computers/nomad-api.js";
import type { RemoteJob } from "../../computers/remote-job.js";
import { awaitPlacement } from "../../computers/tending.js";
import { RELAY, type ShellFacts } from "../../computers/wire.js";
import { newJobId } from "../../jobs/job-id.js";
import { recordIntent } from "../../jobs/lifecycle.js";
import { findProgram } from "../../process/find-program.js";
import { HawserError, messageOf } from "../../protocol/errors.js";
import { createRedactor } from "../../secrets/redactor.js";
import type { Computer } from "../../settings/settings.js";
import type { Call, LaunchParams } from "../call.js";
import { guard, isSandboxed } from "../guarding.js";
import type { Launched } from "../launch.js";
import { commandLineOf, recordOf, secretSourcesOf } from "../new-record.js";
import { askerOf } from "./asking.js";

/** The computer of that name, as this caller's settings and variables define it. */
export function definitionOf(name: string, { session: { settings, caller } }: Call): Computer {
  const { computers = {} } = settings;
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
export async function intend(params: LaunchParams, call: Call): Promise<Launched> {
  const { keeper, session } = call;
  const { computer = "", workdir = "~" } = params;
  const jobId = newJobId();
  const definition = definitionOf(computer, call);
  refuseUnfit(params, definition, call);
  keeper.admitLaunch(session);
  const { channel, allocation } = keeper.computers.placeOf(computer, definition, jobId);
  channel.lend(session.caller);
  if (session.settings.policy) await applyPolicy(jobId, params, channel, call);
  const generation = allocation ? "" : (await channel.connect(call.signal)).status.generation;

  call.signal.throwIfAborted();
  keeper.refuseIfLeaving();
  const secrets = secretSourcesOf(params, session.caller.env, params.env);
  const redactor = createRedactor({ redact: session.settings.redact, env: secrets });
  const what = { jobId, cwd: workdir, command: redactor.text(commandLineOf(params)) };
  const local = recordOf(params, call, what, { io: { kind: "pipes", stdin: "null", streams: "merged" }, mark: 0 });
  const record = { ...local, computer, generation, remote: { definition }, separateStreams: undefined };
  record.mirror ??= "state";
  recordIntent(keeper.registry, { record, synced: params.background === true || params.key !== undefined });

  const job = keeper.computers.jobOf(record);
  job.launchesSent = 0;
  job.place.channel.lend(session.caller);
  keeper.registry.hold(job);
  if (allocation) await enqueue(job, call);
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
  await guard(call, {
    jobId,
    command,
    argv,
    stdin,
    terminal: pty,
    shellFunctions: facts?.functions,
    cwd: `${computer}:${workdir ?? facts?.cwd ?? "~"}`,
    env: { PATH: "/dev/null" },
    explicitEnv: { ...facts?.env, ...params.env },
  });
}

async function enqueue(job: RemoteJob, { keeper }: Call): Promise<void> {
  const { allocation, channel } = job.place;
  if (!allocation) return;
  job.queue = { reason: "Nomad has not placed it yet.", blocked: false };
  try {
    await allocation.submit();
    void awaitPlacement(job, allocation);
  } catch (error) {
    job.record.handedBack = undefined;
    job.neverLaunched(messageOf(error));
    // A submission that may have been taken is released like any other.
    if (!(error instanceof Unanswered)) keeper.registry.remove(job);
    throw channel.unreachable(`${messageOf(error)} Nothing was run.`);
  } finally {
    keeper.computers.tend(job);
  }
}

import { commandLineOf, redactorOf, secretsOf } from "../../engine/plan.js";
import type { Job } from "../../jobs/job.js";
import { isHawserError } from "../../protocol/errors.js";
import type { Origin } from "../../protocol/results.js";
import { inSlices } from "../../protocol/slices.js";
import { abridge } from "../../protocol/text.js";
import type { JobRow, Request } from "../../protocol/view.js";
import { type Call, callerOf, type LaunchParams, type ServiceRunner } from "../call.js";

/** A job's whole command is in its record. A refused one is kept nowhere else. */
const COMMAND_CHARS = { job: 300, refused: 4000 };

/** What is known of a job without a look at its processes or its log. */
export function rowOf(job: Job, services: ServiceRunner): JobRow {
  const { scope, command, name, computer, createdAt, cwd, pid, terminal, origin, reader } = job.facts;
  const standing = services.healthOf(job);
  return {
    ...job.state(),
    ...standing,
    ...askerOf(origin, reader),
    scope,
    command: startOf(command, COMMAND_CHARS.job),
    name,
    computer,
    createdAt,
    cwd,
    pid,
    terminal: terminal !== undefined,
    stoppable: !job.released || standing.restarting === true,
    restartable: services.canRestart(job),
  };
}

/** Notes a launch that failed, if a policy refused it. */
export async function noteRefusal(error: unknown, params: LaunchParams, call: Call): Promise<void> {
  if (!isHawserError(error) || error.code !== "denied") return;
  const { redact } = call.session.settings;
  const redactor = redactorOf({ redact, secrets: secretsOf(params, { ...callerOf(call).env, ...params.env }) });
  const { reason = error.message } = (error.details ?? {}) as { reason?: string };
  const command = await inSlices(redactor.textInSteps(commandLineOf(params)), "call");
  call.runtime.keeper?.refusals.add({
    ...askerOf(call.origin, call.reader),
    status: "refused",
    scope: call.scope,
    command: startOf(command, COMMAND_CHARS.refused),
    name: params.name,
    computer: params.computer,
    createdAt: Date.now(),
    reason: abridge(redactor.text(reason)),
  });
}

/** With no conversation, a reader is named after its interface. */
function askerOf({ agentId, conversationId }: Origin, reader: string): Pick<Request, "host" | "conversationId"> {
  return { host: agentId ?? (reader.includes(" ") ? undefined : reader), conversationId };
}

function startOf(command: string, chars: number): string {
  return command.length > chars ? `${command.slice(0, chars)}…` : command;
}

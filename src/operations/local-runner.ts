import { admit } from "../engine/admission.js";
import { terminalOf } from "../engine/job-output.js";
import { commandLineOf, planOf, redactorOf } from "../engine/plan.js";
import { streamLive, streamStored } from "../engine/streaming.js";
import type { Waited } from "../engine/waiting.js";
import { deliver, describe, waitForJob } from "../jobs/answer.js";
import { newJobId } from "../jobs/job-id.js";
import { startJob } from "../jobs/local.js";
import { DEFAULT_RETENTION } from "../jobs/retention.js";
import type { Backend } from "../process/backend.js";
import { joinNotes } from "../protocol/text.js";
import type { Attended, Runner, Started } from "./call.js";
import { type Call, callerOf, type LaunchParams } from "./call.js";
import { answersAtOnce, conditionsOf } from "./conditions.js";
import { finalizing } from "./finalizers.js";
import { admissionOf, isSandboxed } from "./guards.js";
import { markersOfLaunch, refuseShownMarkers } from "./marker-guard.js";
import { type ShellCommand, shellCommandOf } from "./named-shell.js";
import { newRecord } from "./new-record.js";
import { withdrawing } from "./warm.js";

const CRLF_NOTE = "The command has Windows line ends (CRLF), and the shell takes each CR as part of its line.";
const NOT_KEPT_AWAKE = "Nothing keeps the computer awake: the job stops if it hibernates or is rebuilt.";

export const localRunner: Runner = {
  async start(params, call) {
    const fit = call.runtime.admitLaunch(call, params);
    const shell = shellCommandOf(params, call);
    try {
      const started = await launch(params, call, shell, fit.wrapper);
      return { ...started, note: joinNotes(shell?.note, started.note, fit.note) };
    } catch (error) {
      shell?.finish();
      throw error;
    }
  },
  attend: (started, params, call) => (params.wrapped ? stream(started, call) : wait(started, params, call)),
};

async function launch(params: LaunchParams, call: Call, shell?: ShellCommand, wrapper?: string[]): Promise<Started> {
  const { runtime, session } = call;
  const { backend, jobs, keeper, endsWithHost } = runtime;
  const { settings } = session;
  const { command, background = false } = params;
  const jobId = call.relayed?.jobId ?? newJobId();
  const markers = markersOfLaunch(params);
  if (markers.length > 0) await refuseShownMarkers(markers, call);
  const plan = await admit(planOf(params, callerOf(call), settings, shell?.start), admissionOf(call, jobId));

  const handlers = params.warm ? [params.warm] : (settings.warm ?? []);
  const warm = handlers.length > 0 && !isSandboxed(session) ? await keeper?.warm() : undefined;
  const earlierListeners = watchesPorts(params, backend) ? await backend.listeners() : undefined;

  // Much may have happened while the guards were asked.
  call.signal.throwIfAborted();
  call.relayed?.checkOwned();
  runtime.refuseIfLeaving();
  const redact = (text: string): string => redactorOf(plan).text(text);
  const perStream = (params.streams === "separate" && !params.wrapped) || undefined;
  const commandLine = commandLineOf(params);
  const shown = redact(commandLine);
  const record = newRecord(params, call, {
    jobId,
    command: shown,
    masked: shown !== commandLine || undefined,
    cwd: plan.directory,
    mark: plan.mark,
    terminal: terminalOf(plan.io),
    separateStreams: perStream,
  });
  const { alsoRecord, finalize } = finalizing(call, jobId, redact);
  // A relayed intent is safe with the near keeper, and a power cut here would move the generation.
  const job = jobs.create(record, { synced: !call.relayed && (background || params.key !== undefined), alsoRecord });
  const offer = warm?.offer(plan.env, handlers);
  const env = offer?.env ?? plan.env;
  // `hawser warm` passes on the tool's output and nothing else.
  const tell = (note: string): string | undefined => (params.warm ? undefined : redact(note));
  startJob(job, offer ? { ...plan, env } : plan, {
    backend,
    log: { path: job.logPath, limitBytes: settings.retention?.logBytes ?? DEFAULT_RETENTION.logBytes, perStream },
    wrapper,
    earlierListeners,
    endsWithHost,
    finalize: offer ? withdrawing(offer, tell, finalize) : finalize,
    beforeOutcome: (launched) => shell?.finish(launched ? { ...plan, env } : undefined),
  });
  return { job, fresh: true, note: joinNotes(command?.includes("\r\n") && CRLF_NOTE) };
}

async function wait({ job, fresh, note }: Started, params: LaunchParams, call: Call): Promise<Attended> {
  const atOnce = answersAtOnce(params);
  // Whoever repeats a key never had the first answer, so the output starts over for them.
  if (!fresh) job.execution?.promptsShown.delete(call.reader);
  const waited: Waited = atOnce ? {} : await waitForJob(job, conditionsOf(params, call)(job, { from: 0 }));
  return {
    atPrompt: waited.prompt !== undefined,
    answer() {
      const leftRunning =
        !job.ended &&
        joinNotes(
          params.background && call.runtime.keeper?.readers.once(call, NOT_KEPT_AWAKE),
          call.runtime.handBackWarning,
        );
      const notes = joinNotes(waited.note, note, leftRunning);
      return atOnce && fresh ? describe(job, { note: notes }, "no") : deliver(job, call, { ...waited, note: notes }, 0);
    },
  };
}

async function stream({ job, fresh }: Started, call: Call): Promise<Attended> {
  void call.emit({ kind: "started", jobId: job.id });
  await (fresh && job.execution ? streamLive(job.execution, call) : streamStored(job, call, true));
  return { atPrompt: false, answer: () => describe(job) };
}

/**
 * Whether to note which ports are taken, for a job that its call may leave running.
 * The portable back end runs a program to learn that, and so does it only for a likely server.
 */
function watchesPorts(params: LaunchParams, backend: Backend): boolean {
  const { background, pty, untilPort, untilOutput, waitMs, wrapped } = params;
  if (background || pty || untilPort !== undefined) return true;
  return backend.name === "linux" && (wrapped || (untilOutput ?? waitMs) !== undefined);
}

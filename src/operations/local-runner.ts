import { admit } from "../engine/admission.js";
import { terminalOf } from "../engine/job-output.js";
import { resumeStream } from "../engine/parked-streams.js";
import { checkDirectory, commandLineOf, type Plan, planOf, redactorOf } from "../engine/plan.js";
import { streamLive, streamRedacted, streamStored } from "../engine/streaming.js";
import type { Waited } from "../engine/waiting.js";
import { deliver, describe, waitForJob } from "../jobs/answer.js";
import type { Job } from "../jobs/job.js";
import { jobIdFor } from "../jobs/job-id.js";
import { startJob } from "../jobs/local.js";
import { DEFAULT_RETENTION } from "../jobs/retention.js";
import type { Backend } from "../process/backend.js";
import { shellArgv } from "../process/shell.js";
import { pace } from "../protocol/pace.js";
import { inSlices } from "../protocol/slices.js";
import { durationLabel, joinNotes } from "../protocol/text.js";
import { mayHoldMarker } from "../secrets/markers.js";
import type { StoredJob } from "../store/stored-job.js";
import type { AwaitedLaunch, Runner, Started } from "./call.js";
import { type Call, callerOf, type LaunchParams } from "./call.js";
import { answersAtOnce, conditionsOf } from "./conditions.js";
import { finalizing } from "./finalizers.js";
import { admissionOf, isSandboxed } from "./guards.js";
import { refuseShownMarkers, textsOfLaunch } from "./marker-guard.js";
import { type ShellCommand, shellCommandOf } from "./named-shell.js";
import { newRecord } from "./new-record.js";
import type { Session } from "./session.js";
import { withdrawing } from "./warm.js";

const CRLF_NOTE = "The command has Windows line ends (CRLF), and the shell takes each CR as part of its line.";
const NOT_KEPT_AWAKE = "Nothing keeps the computer awake: the job stops if it hibernates or is rebuilt.";

export const localRunner: Runner = {
  start: (params, call) => startLocally(params, call),
  awaitLaunch: (started, params, call) =>
    params.wrapped ? stream(started, params, call) : wait(started, params, call),
};

/** What a service's start, or a restart, adds to a launch. */
export interface Succession {
  /** That of the first start, in place of a new one. */
  plan?: Plan;
  amend?(plan: Plan): Promise<Plan>;
  /** Another session whose policy it must pass. */
  alsoPasses?: Session;
  /** Runs once the guards are passed. */
  makeRoom?(): Promise<void>;
  facts?: Partial<StoredJob>;
  alsoRecord?(jobId: string): void;
}

type Launched = Started & { plan(): Plan };

export async function startLocally(params: LaunchParams, call: Call, succession: Succession = {}): Promise<Launched> {
  const fit = call.runtime.admitLaunch(call, params);
  const jobId = call.relayed?.jobId ?? jobIdFor(call);
  const shell = succession.plan ? undefined : shellCommandOf(params, call, jobId);
  try {
    const started = await launch(jobId, params, call, succession, shell, fit.wrapper);
    return { ...started, note: joinNotes(shell?.note, started.note, fit.note) };
  } catch (error) {
    shell?.finish();
    throw error;
  }
}

async function launch(
  jobId: string,
  params: LaunchParams,
  call: Call,
  succession: Succession,
  shell?: ShellCommand,
  wrapper?: string[],
): Promise<Launched> {
  const { runtime, session } = call;
  const { backend, jobs, keeper, endsWithHost } = runtime;
  const { settings } = session;
  const { command, background = false } = params;
  const texts = textsOfLaunch(params);
  if (texts.some(mayHoldMarker)) await refuseShownMarkers(texts, call);
  const { alsoPasses, amend, makeRoom } = succession;
  const asked = succession.plan ?? planOf(params, callerOf(call), settings, shell?.start);
  if (succession.plan) checkDirectory(asked.cwd);
  if (alsoPasses) await admit(asked, { ...admissionOf({ ...call, session: alsoPasses }, jobId), sandbox: undefined });
  const plan = await admit(amend ? await amend(asked) : asked, admissionOf(call, jobId));
  if (makeRoom) await makeRoom();

  const commandLine = commandLineOf(params);
  const shown = await inSlices(redactorOf(plan).textInSteps(commandLine), "call", call.signal);
  const handlers = params.warm ? [params.warm] : (settings.warm ?? []);
  const warm = handlers.length > 0 && !isSandboxed(session) ? await keeper?.warm() : undefined;
  const earlierListeners = watchesPorts(params, backend) ? await backend.listeners() : undefined;

  await pace();
  // Much may have happened while the guards were asked.
  call.signal.throwIfAborted();
  call.relayed?.checkOwned();
  runtime.refuseIfLeaving();
  const redact = (text: string): string => redactorOf(plan).text(text);
  const perStream = (params.streams === "separate" && !params.wrapped) || undefined;
  const record = newRecord(params, call, {
    jobId,
    command: shown,
    masked: shown !== commandLine || undefined,
    cwd: plan.directory,
    mark: plan.mark,
    terminal: terminalOf(plan.io),
    separateStreams: perStream,
    ...succession.facts,
  });
  const { alsoRecord: addPendingFinalizer, finalize } = finalizing(call, jobId, redact);
  const writes = [addPendingFinalizer, succession.alsoRecord].filter((write) => write !== undefined);
  const alsoRecord = writes.length > 0 ? () => writes.map((write) => write(jobId)) : undefined;
  // A relayed intent is safe with the near keeper, and a power cut here would move the generation.
  const job = jobs.create(record, { synced: !call.relayed && (background || params.key !== undefined), alsoRecord });
  job.callerPid = session.opening.pid;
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
  const again = (): Plan => (shell ? { ...asked, argv: shellArgv(shell.unreported()), reachable: undefined } : asked);
  return { job, fresh: true, plan: again, note: joinNotes(command?.includes("\r\n") && CRLF_NOTE) };
}

async function wait(
  { job, fresh, note, whyHopeless }: Started,
  params: LaunchParams,
  call: Call,
): Promise<AwaitedLaunch> {
  const atOnce = answersAtOnce(params);
  if (!fresh) job.execution?.promptsShown.delete(call.reader);
  // Whoever repeats a key never had the first answer, so the output starts over for them. For a name it goes on.
  const from = fresh || params.key !== undefined ? 0 : undefined;
  const until = fresh ? { ...params, fromNow: false } : params;
  const waited: Waited = atOnce
    ? {}
    : await waitForJob(job, { ...conditionsOf(until, call)(job, { from: 0 }), whyHopeless });
  return {
    atPrompt: waited.prompt !== undefined,
    answer() {
      const leftRunning =
        !job.ended &&
        joinNotes(
          params.background && call.runtime.keeper?.readers.once(call, NOT_KEPT_AWAKE),
          call.runtime.handBackWarning,
          deadlineOf(job),
        );
      const notes = joinNotes(waited.note, note, leftRunning);
      return atOnce && fresh
        ? describe(job, { note: notes }, "no")
        : deliver(job, call, { ...waited, note: notes }, from);
    },
  };
}

function deadlineOf({ execution }: Job): string | undefined {
  const msLeft = execution?.msLeft;
  return msLeft === undefined ? undefined : `Its timeout ends it in ${durationLabel(Math.round(msLeft))}.`;
}

async function stream(
  { job, fresh, resumed }: Started,
  { intercepted }: LaunchParams,
  call: Call,
): Promise<AwaitedLaunch> {
  void call.emit({ kind: "started", jobId: job.id, unlogged: job.logPath === undefined || undefined });
  if (resumed) {
    const note = await resumeStream(call);
    return { atPrompt: false, answer: () => describe(job, { note }) };
  }
  const live = intercepted ? streamRedacted : streamLive;
  await (fresh && job.execution ? live(job.execution, call) : streamStored(job, call, true));
  return { atPrompt: false, answer: () => describe(job) };
}

/**
 * Whether to note which ports are taken, for a job that its call may leave running.
 * The portable back end runs a program to learn that, and so does it only for a likely server.
 */
function watchesPorts(params: LaunchParams, backend: Backend): boolean {
  const { background, pty, untilPort, untilHttp, untilOutput, waitMs, wrapped } = params;
  if (background || pty || (untilPort ?? untilHttp) !== undefined) return true;
  return backend.name === "linux" && (wrapped || (untilOutput ?? waitMs) !== undefined);
}

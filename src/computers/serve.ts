import { waitUntil } from "../engine/watchers.js";
import type { Job } from "../jobs/job.js";
import type { Call } from "../operations/call.js";
import { perform, withPorts } from "../operations/dispatch.js";
import { openShell } from "../operations/named-shell.js";
import { Session } from "../operations/session.js";
import { HawserError } from "../protocol/errors.js";
import type { OperationName } from "../protocol/operations.js";
import type { IncomingCall } from "../protocol/peer.js";
import { readSettings } from "../settings/read-settings.js";
import { holdAcrossBreaks } from "./held-calls.js";
import { endsOf } from "./log-copy.js";
import type { Asker, Reply, Report, Request, ShellFacts, Watch } from "./wire.js";

const MAX_SESSIONS = 64;

/** For each bridge, the sessions that stand for the near keeper's callers. */
const sessions = new WeakMap<Session, Map<string, Session>>();
/** Jobs that were reported as never launched. A launch that was held up on a dead link must not make that false. */
const disowned = new Set<string>();
/** Jobs whose start the near keeper has not confirmed. If one is deleted here, it must not pass for never launched. */
const unconfirmed = new Set<string>();

/** The far side: answers a near keeper, for one of its callers. The bridge's own first call has no request. */
export function serveRelay(incoming: IncomingCall, bridge: Call): unknown {
  const request = incoming.params as Request | undefined;
  if (!request) return {};
  if (!request.ticket) return answer(request, bridge);
  return holdAcrossBreaks(request.ticket, incoming, (line) => answer(request, { ...bridge, ...line }));
}

async function answer(request: Request, bridge: Call): Promise<unknown> {
  const { name, params, jobId, position } = request;
  const call = callFor(request.asker, bridge);
  for (const id of request.heardOf ?? []) unconfirmed.delete(id);
  if (name === "shell") return shellFacts(params as { shell: string }, call);

  const launches = name === "exec" || name === "run";
  const known = find(jobId, call);
  const absence = known ? undefined : absenceOf(request, call);
  if (absence && !(launches && absence === "not-yet")) return { absent: absence } satisfies Reply;
  if (known && position !== undefined) rewind(known, call.reader, position);

  let result: unknown;
  if (launches) result = await launch(jobId, call, (relayed) => perform(name, { ...params, key: jobId }, relayed));
  else if (name === "watch") await watch(known as Job, params as Watch, call);
  else if (name !== "report") result = await perform(name, params, call);
  if (result !== undefined) result = await withPorts(name as OperationName, result, call);
  const job = known ?? find(jobId, call);
  if (!job) return { absent: "deleted" } satisfies Reply;
  const report = reportOf(job, request.wantsLog && name !== "remove", name === "report");
  return { result, report, position: job.positionOf(call.reader) } satisfies Reply;
}

function callFor(asker: Asker, bridge: Call): Call {
  const { scope, reader, origin, view = "ends", fromTool = false } = asker;
  const session = sessionFor(asker, bridge);
  return {
    ...bridge,
    session,
    scope,
    reader,
    origin,
    view,
    fromTool,
    budget: session.settings.maxOutputBytes ?? bridge.budget,
  };
}

/** This computer's own policy, sandbox and hidden variables hold whatever the near side's settings are. */
function sessionFor({ session: id, scope, settings }: Asker, { session: bridge, runtime }: Call): Session {
  const known = sessions.get(bridge) ?? new Map<string, Session>();
  sessions.set(bridge, known);
  const key = `${id} ${scope}`;
  let session = known.get(key);
  if (!session) {
    const own = readSettings(runtime.stateDir, bridge.opening.settingsFile);
    const hideEnv = [...(own.hideEnv ?? []), ...(settings.hideEnv ?? [])];
    const opening = { ...bridge.opening, scope, settings: { ...settings, hideEnv, notify: false } };
    session = new Session(bridge.peer, opening, runtime.stateDir);
    if (known.size >= MAX_SESSIONS) known.clear();
    known.set(key, session);
  }
  return session;
}

function find(jobId: string, { runtime, scope }: Call): Job | undefined {
  return runtime.jobs.lookUp(scope, jobId);
}

function absenceOf(
  { jobId, generation, launch }: Request,
  { runtime }: Call,
): Extract<Reply, { absent: string }>["absent"] {
  if (generation !== runtime.generation) return "generation-moved";
  if (unconfirmed.has(jobId)) return "deleted";
  if (launch === "closed") disowned.add(jobId);
  return disowned.has(jobId) ? "in-this-generation" : "not-yet";
}

/** Only the near keeper can tell an abort from a broken link, so here no lost answer kills the job. */
async function launch(jobId: string, call: Call, start: (call: Call) => unknown): Promise<unknown> {
  const vanished = (): HawserError => new HawserError("closed", "The near keeper did not get the answer.");
  const unlessReceived: Call["unlessReceived"] = (undo) => call.unlessReceived(() => undo(vanished()));
  let admitted = false;
  const checkOwned = (): void => {
    if (disowned.has(jobId)) throw new HawserError("cancelled", "The launch came too late.");
    unconfirmed.add(jobId);
    admitted = true;
  };
  try {
    return await start({ ...call, relayed: { jobId, checkOwned }, unlessReceived });
  } catch (error) {
    if (admitted && !call.signal.aborted && !find(jobId, call)) unconfirmed.delete(jobId);
    throw error;
  }
}

function rewind(job: Job, reader: string, position: number): void {
  if (position < job.positionOf(reader)) job.execution?.promptsShown.delete(reader);
  job.apply({ type: "read", reader, position });
}

function watch(job: Job, { ended, kill }: Watch, { signal }: Call): Promise<void> {
  if (kill !== undefined) void job.kill(kill);
  return waitUntil(job, () => job.ended && (!ended || job.released), signal);
}

function reportOf(job: Job, withLog: boolean, withInput: boolean): Report {
  const { state, pid, cwd, terminal, logIncomplete, durationMs } = job.record;
  const execution = withInput && !job.ended ? job.execution : undefined;
  return {
    state,
    pid,
    cwd,
    terminal,
    logIncomplete,
    durationMs,
    now: Date.now(),
    hasProcesses: !job.released,
    leftovers: job.leftovers(),
    input: execution ? { waitingForInput: execution.prompt() !== "no", stdinWritable: execution.takesInput } : {},
    log: withLog && job.ended ? endsOf(job.output.log) : undefined,
  };
}

function shellFacts(params: { shell: string; workdir?: string }, call: Call): ShellFacts {
  const { cwd, changes, functionNames } = openShell(params.shell, params, call);
  // An unset variable is dropped on the way, as JSON has no `undefined`.
  return { cwd, env: changes as Record<string, string>, functions: functionNames };
}

// What each operation does, for a keeper and for direct mode alike.

import type { Job } from "../jobs/job.js";
import { readerOf } from "../jobs/readers.js";
import { HawserError, keeperLost } from "../protocol/errors.js";
import { DEFAULT_OUTPUT_BYTES } from "../protocol/limits.js";
import { type OperationName, operations, type Params, type Result } from "../protocol/operations.js";
import type { IncomingCall } from "../protocol/peer.js";
import type { JobResult, ListResult } from "../protocol/results.js";
import { hasEnded, joinNotes } from "../protocol/text.js";
import { type Call, findJob, keeperOf, type Runtime } from "./call.js";
import { followEvents } from "./events.js";
import { exec, restart } from "./exec.js";
import { feed, paste, resize, sendKeys, submit, write } from "./input.js";
import { kill, killAll, remove } from "./kill.js";
import { list, lookAtPortsOf } from "./list.js";
import { poll, pollAll, pollAny } from "./poll.js";
import { attach, digest, follow, followRaw, log, raw, screen, search, stream } from "./read.js";
import type { Session } from "./session.js";
import { validateContext, validateParams } from "./validation.js";
import { inspect, lines, members, submitSecret } from "./view/job.js";
import { overview } from "./view/overview.js";

type Answer<Name extends OperationName> = Result<Name> | Promise<Result<Name>>;

type JobOperation = {
  [Name in OperationName]: "jobId" extends keyof Params<Name> ? Name : never;
}[OperationName];

type ScopeOperation = Exclude<OperationName, JobOperation> | "poll";

/** For calls that name no job. */
const scopeHandlers: { [Name in ScopeOperation]: (params: Params<Name>, call: Call) => Answer<Name> } = {
  exec,
  run: (params, call) => exec({ ...params, wrapped: true }, call),
  intercept: (params, call) => exec({ ...params, wrapped: true, intercepted: true }, call),
  list,
  poll: pollAny,
  "kill-all": (params, call) => killAll(call, ({ id }) => perform("kill", { ...params, jobId: id }, call)),
  events: (_, call) => ({ events: keeperOf(call).events.peek(call.scope) }),
  ack: ({ id }, call) => ({ consumed: keeperOf(call).events.consume(id, call) }),
  "follow-events": followEvents,
  overview,
  reach: (params, call) => keeperOf(call, "Another computer").remote.reach(params, call),
};

const jobHandlers: { [Name in JobOperation]: (job: Job, params: Params<Name>, call: Call) => Answer<Name> } = {
  poll,
  log,
  digest,
  search,
  screen,
  write,
  submit,
  "send-keys": sendKeys,
  paste,
  resize,
  kill,
  restart,
  remove,
  show: (job) => job.publicRecord(),
  successor: async (job, _, call) => (await keeperOf(call).services.successorOf(job, call.signal)).publicRecord(),
  attach,
  stream,
  feed,
  raw,
  "follow-raw": followRaw,
  follow,
  inspect,
  lines,
  members,
  "submit-secret": submitSecret,
};

/** Call it as the call arrives, so that it has the caller's state of that moment. */
export function callOf(runtime: Runtime, session: Session, incoming: IncomingCall): Call {
  const { caller, fromTool = false, ...context } = validateContext(incoming.context);
  const via = session.opening.interface;
  return {
    runtime,
    session,
    origin: context.origin ?? {},
    receivedAt: performance.now(),
    caller: session.callerFrom(caller),
    scope: session.opening.scope,
    reader: readerOf(via, context),
    budget: Math.min(session.settings.maxOutputBytes ?? DEFAULT_OUTPUT_BYTES, context.maxOutputBytes ?? Infinity),
    fromTool,
    view: fromTool || via !== "library" ? "digest" : "ends",
    callId: context.callId,
    resumed: context.resumed,
    signal: incoming.signal,
    emit: incoming.emit,
    unlessReceived: incoming.unlessReceived,
  };
}

/** Carries out a caller's call, and adds what else that caller has not been told. */
export async function dispatch(call: Call, { name: given, params }: IncomingCall): Promise<unknown> {
  const name = given as OperationName;
  const result = await withPorts(name, await perform(name, params, call), call);
  return name === "exec" || name === "intercept" || "action" in operations[name]
    ? withNews(name, result as JobResult | ListResult, call)
    : result;
}

/** Validates the parameters, and hands them to the operation's handler. */
export function perform(name: OperationName, params: unknown, given: Call): unknown {
  if (!Object.hasOwn(operations, name)) {
    const message = `This keeper has no operation "${name}". A newer one replaces it once its jobs have ended.`;
    throw new HawserError("version_mismatch", message);
  }
  const valid = validateParams(name, params);
  const call = "view" in valid && valid.view ? { ...given, view: valid.view } : given;
  if ("jobIds" in valid && valid.jobIds?.length) return pollAll(valid, call, (one, share) => perform(name, one, share));
  if (!("jobId" in valid) || valid.jobId === undefined)
    return scopeHandlers[name as ScopeOperation](valid as never, call);

  const { runtime } = call;
  const job = findJob(valid.jobId, call);
  if ("changesJob" in operations[name]) runtime.admitChange(call);
  // The far keeper knows nothing of this keeper's calls.
  if (call.resumed && job.facts.remote && !("repeatable" in operations[name])) throw keeperLost();
  const locally = (): unknown => jobHandlers[name as JobOperation](job, valid as never, call);
  return job.facts.remote && name !== "restart" && name !== "successor"
    ? keeperOf(call).remote.perform(name, job, valid, call, locally)
    : locally();
}

/** Looks at the ports of the running jobs that an answer is about. Without a look, it has those of the last one. */
export function withPorts(name: OperationName, result: unknown, { runtime, scope }: Call): unknown {
  const isAnswer = name === "exec" || ("action" in operations[name] && name !== "list");
  // On the portable back end a look runs a program, which is too slow for each keystroke.
  if (!isAnswer || (runtime.backend.name === "portable" && "changesJob" in operations[name] && name !== "restart"))
    return result;
  const answer = result as JobResult | ListResult;
  const shown = ("jobs" in answer ? answer.jobs : [answer]).filter(({ ports }) => ports !== undefined);
  // A launch that is answered at once has had no time to open any.
  if (shown.length === 0 || (name === "exec" && shown[0]?.output === undefined)) return result;
  const jobs = shown.map(({ jobId }) => runtime.jobs.find(scope, jobId));
  return lookAtPortsOf(jobs).then(() => {
    for (const [index, one] of shown.entries()) one.ports = jobs[index]?.execution?.ports ?? [];
    return result;
  });
}

/** Other jobs' endings, notices of services, and a store that was set aside. */
function withNews(name: OperationName, result: JobResult | ListResult, call: Call): JobResult | ListResult {
  const { keeper } = call.runtime;
  if (!keeper) return result;
  try {
    const shown = "jobs" in result ? result.jobs : [result];
    // A list has no room for a job's last lines, so there the events come as well.
    result.events = keeper.events.announce(call, name === "list" ? [] : shown.map(({ jobId }) => jobId));
    const mayHaveEnding = ({ repeated }: JobResult): boolean => repeated || !("launches" in operations[name]);
    for (const { jobId } of shown.filter(hasEnded).filter(mayHaveEnding))
      keeper.events.markTold(jobId, call, name !== "list");
  } catch {
    // The store cannot be written. The events stay for a later answer, and this one is not lost for their sake.
  }
  const notices = keeper.services.takeNotices(call);
  if (notices.length > 0) result.events = [...(result.events ?? []), ...notices];
  result.note = joinNotes(result.note, keeper.store.db.damage.tell(call.scope));
  return result;
}

import { RELAY } from "../computers/wire.js";
import { joinNotes } from "../jobs/answer.js";
import type { Job } from "../jobs/job.js";
import { HawserError } from "../protocol/errors.js";
import { DEFAULT_OUTPUT_BYTES } from "../protocol/limits.js";
import { type OperationName, operations, type Params, type Result } from "../protocol/operations.js";
import type { IncomingCall } from "../protocol/peer.js";
import type { JobResult, ListResult } from "../protocol/results.js";
import type { Call, Services } from "./call.js";
import { followEvents } from "./handlers/events.js";
import { exec, run } from "./handlers/exec.js";
import { feed, paste, resize, sendKeys, submit, write } from "./handlers/input.js";
import { kill, remove } from "./handlers/kill.js";
import { list, poll, pollAny } from "./handlers/poll.js";
import { attach, follow, followRaw, log, raw, screen, search, stream } from "./handlers/read.js";
import { reach } from "./remote/check.js";
import { forward, listWithComputers } from "./remote/forward.js";
import { launchRemotely } from "./remote/launch.js";
import { serveRelay } from "./remote/serve.js";
import type { Session } from "./session.js";
import { validateContext, validateParams } from "./validation.js";

type Answer<Name extends OperationName> = Result<Name> | Promise<Result<Name>>;

type JobOperation = {
  [Name in OperationName]: "jobId" extends keyof Params<Name> ? Name : never;
}[OperationName];

type ScopeOperation = Exclude<OperationName, JobOperation> | "poll";

/** For calls that name no job. */
const scopeHandlers: { [Name in ScopeOperation]: (params: Params<Name>, call: Call) => Answer<Name> } = {
  exec: (params, call) => (params.computer === undefined ? exec(params, call) : launchRemotely("exec", params, call)),
  run: (params, call) => (params.computer === undefined ? run(params, call) : launchRemotely("run", params, call)),
  list: (params, call) => listWithComputers(call, params.all ?? false, () => list(params, call)),
  poll: pollAny,
  events: (_, { keeper, scope }) => ({ events: keeper.registry.events.peek(scope) }),
  ack: ({ id }, call) => ({ consumed: call.keeper.registry.events.consume(id, call) }),
  "follow-events": followEvents,
  reach,
};

const jobHandlers: { [Name in JobOperation]: (job: Job, params: Params<Name>, call: Call) => Answer<Name> } = {
  poll,
  log,
  search,
  screen,
  write,
  submit,
  "send-keys": sendKeys,
  paste,
  resize,
  kill,
  remove,
  show: (job) => job.publicRecord(),
  attach,
  stream,
  feed,
  raw,
  "follow-raw": followRaw,
  follow,
};

/** Validates a call, and hands it to its operation's handler. */
export async function dispatch(keeper: Services, session: Session, incoming: IncomingCall): Promise<unknown> {
  const { origin = {}, caller } = validateContext(incoming.context);
  if (caller) session.caller = caller;
  const name = incoming.name as OperationName;
  const call: Call = {
    keeper,
    session,
    origin,
    scope: session.opening.scope,
    reader: origin.conversationId === undefined ? session.opening.interface : `conversation ${origin.conversationId}`,
    budget: session.settings.maxOutputBytes ?? DEFAULT_OUTPUT_BYTES,
    signal: incoming.signal,
    emit: incoming.emit,
    unlessReceived: incoming.unlessReceived,
  };
  if (incoming.name === RELAY) return serveRelay(incoming, call, handle);
  const result = await handle(name, incoming.params, call);
  return name === "exec" || "action" in operations[name] ? withNews(result as JobResult | ListResult, call) : result;
}

function handle(name: OperationName, params: unknown, call: Call): unknown {
  if (!Object.hasOwn(operations, name)) {
    const message = `This keeper has no operation "${name}". It makes way for a newer one once its jobs have ended.`;
    throw new HawserError("version_mismatch", message);
  }
  const valid = validateParams(name, params);
  if (!("jobId" in valid) || valid.jobId === undefined)
    return scopeHandlers[name as ScopeOperation](valid as never, call);

  const { registry, computers } = call.keeper;
  const job = registry.find(call.scope, valid.jobId, { byPrefix: call.session.opening.interface === "cli" });
  const here = (): unknown => jobHandlers[name as JobOperation](job, valid as never, call);
  const remote = computers.remoteOf(job);
  return remote ? forward(name, valid, remote, call, here) : here();
}

/** What the caller has not been told yet: other jobs' endings, and a store that was set aside. */
function withNews(result: JobResult | ListResult, call: Call): JobResult | ListResult {
  const { events, store } = call.keeper.registry;
  try {
    result.events = events.announce(call, "jobId" in result ? result.jobId : undefined);
  } catch {
    // The store cannot be written. The events stay for a later answer, and this one is not lost for their sake.
  }
  result.note = joinNotes(result.note, store.db.damage.tell(call.scope));
  return result;
}

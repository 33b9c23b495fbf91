import type { Registry } from "../jobs/registry.js";
import { HawserError, isHawserError } from "../protocol/errors.js";
import type { Item } from "../protocol/operations.js";
import { type Connection, PATIENCE_MS } from "./channel.js";
import { AllocationGone } from "./nomad.js";
import type { RemoteJob } from "./remote-job.js";
import { type Question, RELAY, type Reply, type Request } from "./wire.js";

/** A link that breaks this often within one call's patience is as good as none. */
const MAX_QUICK_BREAKS = 4;

export interface AskOptions {
  signal?: AbortSignal;
  /** The wait that the question asks for ends then, however often it is sent. */
  deadline?: number;
  /** Asked after a break. By default a question is sent again. */
  mayRepeat?(): boolean;
  /** Asked just before each sending. */
  position?(): number | undefined;
  onItem?(item: Item): unknown;
}

/** The question that only wants to know how a job stands. */
export function aboutJob({ record: { scope, reader } }: RemoteJob, name: "report" | "watch", params = {}): Question {
  return { name, params, asker: { session: 0, scope, settings: {}, reader, origin: {} } };
}

/** Puts a question about a job to its keeper, across breaks of the link, and takes in what the reply says of the job. */
export async function ask(
  registry: Registry,
  job: RemoteJob,
  question: Question,
  options: AskOptions = {},
): Promise<Reply> {
  const { channel } = job.place;
  const launches = question.name === "exec" || question.name === "run";
  let heardAt = performance.now();
  for (let quickBreaks = 0; ; quickBreaks++) {
    if (job.remote.gone) return { absent: "generation-moved" };
    const connection = channel.open ?? (await reach(job, options.signal, heardAt + PATIENCE_MS - performance.now()));
    if (!connection || job.remote.gone) return { absent: "generation-moved" };
    if (launches) noteLaunch(registry, job, connection);

    const sentAt = performance.now();
    try {
      const reply = await send(connection, job, question, options);
      if ("report" in reply && !job.lastReport) connection.heardOf.push(job.id);
      job.absorb(reply);
      return reply;
    } catch (error) {
      if (!isHawserError(error) || error.code === "cancelled") throw error;
      const notTaken = error.code === "keeper_retired";
      if (launches && notTaken) job.launchesSent--;
      if (connection.peer.open && !notTaken) throw error;
      connection.peer.close();
      if (!notTaken && options.mayRepeat?.() === false) {
        throw channel.unreachable("The link broke during the call, which may have taken effect.");
      }
      if (connection.heardAt - sentAt > PATIENCE_MS) quickBreaks = 0;
      if (quickBreaks === MAX_QUICK_BREAKS) throw channel.unreachable("The link keeps breaking.");
      heardAt = Math.max(connection.heardAt, sentAt);
    }
  }
}

export function isUnreachable(error: unknown): error is HawserError {
  return error instanceof HawserError && error.code === "computer_unreachable";
}

/** Nothing, if the job's allocation is gone, which is then its outcome. */
async function reach(job: RemoteJob, signal?: AbortSignal, waitMs?: number): Promise<Connection | undefined> {
  try {
    return await job.place.channel.connect(signal, waitMs);
  } catch (error) {
    const { cause } = error as Error;
    if (!(cause instanceof AllocationGone)) throw error;
    if (job.launchesSent === 0) job.neverLaunched(cause.message);
    else job.loseTrack(`${cause.message} It was not seen to end: treat it as not running.`);
    return undefined;
  }
}

/** The generation is on disk before the launch leaves, so that no later keeper takes the job for one never sent. */
function noteLaunch({ store }: Registry, job: RemoteJob, { status: { generation } }: Connection): void {
  if (job.launchesSent === 0 && job.record.generation !== generation) {
    store.db.transaction(() => store.jobs.save({ ...job.record, generation }), { synced: true });
    job.record.generation = generation;
  }
  job.launchesSent++;
}

async function send(connection: Connection, job: RemoteJob, question: Question, options: AskOptions): Promise<Reply> {
  const { signal, deadline, onItem } = options;
  const waitMs = deadline === undefined ? undefined : Math.max(0, Math.ceil(deadline - performance.now()));
  const request: Request = {
    ...question,
    params: { ...question.params, ...(waitMs !== undefined && { waitMs }) },
    jobId: job.id,
    generation: job.record.generation,
    launch: job.launchers > 0 && job.record.state.status === "starting" ? "open" : "closed",
    heardOf: connection.heardOf.splice(0),
    wantsLog: !job.ended,
    position: options.position?.(),
  };
  connection.users++;
  try {
    return await connection.peer.call<Reply>(RELAY, request, { signal, onItem });
  } finally {
    connection.users--;
  }
}

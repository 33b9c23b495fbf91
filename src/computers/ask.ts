import { randomUUID } from "node:crypto";
import type { Registry } from "../jobs/registry.js";
import { HawserError, isHawserError } from "../protocol/errors.js";
import type { Item } from "../protocol/operations.js";
import { type Connection, PATIENCE_MS } from "./channel.js";
import { AllocationGone } from "./nomad.js";
import type { RemoteJob } from "./remote-job.js";
import { type Question, RELAY, type Reply, type Request, type Ticket } from "./wire.js";

/** A link that breaks this often within one call's patience is as good as none. */
const MAX_QUICK_BREAKS = 4;

export interface AskOptions {
  signal?: AbortSignal;
  /** The wait that the question asks for ends then, however often it is sent. */
  deadline?: number;
  /** After a break the far side goes on with the call, where by default it would start it over. */
  once?: boolean;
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
  const ticket = options.once ? { id: randomUUID(), attempt: 0, received: 0 } : undefined;
  /** The generation of the keeper that may hold the call, which no other can go on with. */
  let holder: string | undefined;
  const giveUp = (error: unknown): unknown =>
    holder && isUnreachable(error)
      ? new HawserError(error.code, `${error.message} The call may have taken effect.`)
      : error;
  let heardAt = performance.now();

  for (let quickBreaks = 0; ; quickBreaks++) {
    const patience = heardAt + PATIENCE_MS - performance.now();
    const connection =
      channel.open ?? (await reach(job, options.signal, patience).catch((error) => Promise.reject(giveUp(error))));
    if (holder && holder !== connection?.status.generation) throw giveUp(channel.unreachable("Its keeper ended."));
    if (!connection || (job.remote.gone && !holder)) return { absent: "generation-moved" };
    if (launches) noteLaunch(registry, job, connection);

    const sentAt = performance.now();
    const receivedBefore = ticket?.received;
    try {
      const reply = await send(connection, job, question, options, ticket);
      if ("report" in reply && !job.lastReport) connection.heardOf.push(job.id);
      job.absorb(reply);
      return reply;
    } catch (error) {
      if (!isHawserError(error) || error.code === "cancelled") throw error;
      const notTaken = error.code === "keeper_retired";
      if (launches && notTaken) job.launchesSent--;
      if (connection.peer.open && !notTaken) throw error;
      connection.peer.close();
      if (ticket) ticket.attempt++;
      if (ticket && !notTaken) holder = connection.status.generation;
      if (connection.heardAt - sentAt > PATIENCE_MS || ticket?.received !== receivedBefore) quickBreaks = 0;
      if (quickBreaks === MAX_QUICK_BREAKS) throw giveUp(channel.unreachable("The link keeps breaking."));
      heardAt = Math.max(connection.heardAt, sentAt);
    }
  }
}

export function isUnreachable(error: unknown): error is HawserError {
  return error instanceof HawserError && error.code === "computer_unreachable";
}

/** Nothing, if the job's allocation is gone, which is then its outcome. */
async function reach(job: RemoteJob, signal?: AbortSignal, waitMs?: number): Promise<Connection | undefined> {
  if (job.remote.gone) return undefined;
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

async function send(
  connection: Connection,
  job: RemoteJob,
  question: Question,
  options: AskOptions,
  ticket?: Ticket,
): Promise<Reply> {
  const { signal, deadline } = options;
  const onItem = (item: Item): unknown => {
    if (ticket) ticket.received++;
    return options.onItem?.(item);
  };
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
    ticket,
  };
  connection.users++;
  try {
    return await connection.peer.call<Reply>(RELAY, request, { signal, onItem });
  } finally {
    connection.users--;
  }
}

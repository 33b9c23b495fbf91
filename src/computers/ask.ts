import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import type { Job } from "../jobs/job.js";
import { HawserError, isHawserError } from "../protocol/errors.js";
import type { Item } from "../protocol/operations.js";
import type { Store } from "../store/store.js";
import { type Connection, PATIENCE_MS } from "./channel.js";
import { AllocationGone } from "./nomad.js";
import type { RemoteExecution } from "./remote-execution.js";
import { type Question, RELAY, type Reply, type Request, type Ticket } from "./wire.js";

/** A link that breaks this often in a row, each time soon and with nothing carried, is as good as none. */
const MAX_FRUITLESS_BREAKS = 4;
const RETRY_MS = 500;

export interface AskOptions {
  signal?: AbortSignal;
  /** The wait that the question asks for ends then, however often it is sent. */
  deadline?: number;
  /** After a break the far side goes on with the call, where by default it would start it over. */
  once?: boolean;
  /** It waits for a link that is down for a moment, where by default only a call that was cut off does. */
  persist?: boolean;
  /** Asked just before each sending. */
  position?(): number | undefined;
  onItem?(item: Item): unknown;
}

/** The question that only wants to know how a job stands. */
export function aboutJob({ facts: { scope, reader } }: Job, name: "report" | "watch", params = {}): Question {
  return { name, params, asker: { session: 0, scope, settings: {}, reader, origin: {} } };
}

/** Puts a question about a job to its keeper, across breaks of the link, and takes in what the reply says of the job. */
export async function ask(
  store: Store,
  execution: RemoteExecution,
  question: Question,
  options: AskOptions = {},
): Promise<Reply> {
  const { channel } = execution.place;
  const launches = question.name === "exec" || question.name === "run";
  const ticket = options.once ? { id: randomUUID(), attempt: 0, received: 0 } : undefined;
  /** The keeper that may hold the call, which no other can go on with. */
  let servedBy: string | undefined;
  const giveUp = (error: unknown): never => {
    if (!servedBy || !isUnreachable(error)) throw error;
    throw new HawserError(error.code, `${error.message} The call may have taken effect.`);
  };
  let heardAt = performance.now();

  for (let fruitlessBreaks = 0; fruitlessBreaks <= MAX_FRUITLESS_BREAKS; fruitlessBreaks++) {
    const persist = options.persist || servedBy !== undefined;
    const patience = { signal: options.signal, deadline: heardAt + PATIENCE_MS, persist };
    const connection = channel.open ?? (await reach(execution, patience).catch(giveUp));
    if (servedBy && servedBy !== (connection && lifeOf(connection))) giveUp(channel.unreachable("Its keeper ended."));
    if (!connection || (execution.remote.gone && !servedBy)) return { absent: "generation-moved" };
    if (launches) noteLaunch(store, execution, connection);

    const sentAt = performance.now();
    const receivedBefore = ticket?.received;
    try {
      return await send(connection, execution, question, options, ticket);
    } catch (error) {
      if (!isBreak(error, connection)) throw error;
      connection.peer.close();
      const mayBeTaken = error.code !== "keeper_retired";
      if (launches && !mayBeTaken) execution.launchesSent--;
      if (ticket && mayBeTaken) servedBy = lifeOf(connection);
      if (ticket) ticket.attempt++;
      if (connection.heardAt - sentAt > PATIENCE_MS || ticket?.received !== receivedBefore) fruitlessBreaks = 0;
      heardAt = Math.max(connection.heardAt, sentAt);
    }
  }
  return giveUp(channel.unreachable("The link keeps breaking."));
}

/** A generation outlives a keeper that has a holder, and the calls that the keeper held do not. */
function lifeOf({ status }: Connection): string {
  return `${status.generation} ${status.pid}`;
}

/** Whether a call failed with its link or its keeper, and not by the far side's answer. */
function isBreak(error: unknown, { peer }: Connection): error is HawserError {
  return isHawserError(error) && error.code !== "cancelled" && (!peer.open || error.code === "keeper_retired");
}

export function isUnreachable(error: unknown): error is HawserError {
  return error instanceof HawserError && error.code === "computer_unreachable";
}

interface Patience {
  signal?: AbortSignal;
  deadline: number;
  /** Failing would cost more than the call, so a failed attempt is followed by others until the deadline. */
  persist: boolean;
}

/** Nothing, if the job's allocation is gone, which is then its outcome. */
async function reach(execution: RemoteExecution, patience: Patience): Promise<Connection | undefined> {
  if (execution.remote.gone) return undefined;
  const { signal, deadline, persist } = patience;
  try {
    return await execution.place.channel.connect(signal, deadline - performance.now());
  } catch (error) {
    const { cause } = error as Error;
    if (cause instanceof AllocationGone) return void allocationGone(execution, cause);
    if (!persist || !isUnreachable(error) || performance.now() + RETRY_MS > deadline) throw error;
    await delay(RETRY_MS);
    return reach(execution, patience);
  }
}

function allocationGone(execution: RemoteExecution, { message }: AllocationGone): void {
  if (execution.launchesSent === 0) execution.neverLaunched(message);
  else execution.loseTrack(`${message} It was not seen to end: treat it as not running.`);
}

/** The generation is on disk before the launch leaves, so that no later keeper takes the job for one never sent. */
function noteLaunch(store: Store, execution: RemoteExecution, { status: { generation } }: Connection): void {
  const { job } = execution;
  if (execution.launchesSent === 0 && job.facts.generation !== generation) {
    store.db.transaction(() => store.jobs.save({ ...job.record, generation }), { synced: true });
    job.apply({ type: "amended", facts: { generation } });
  }
  execution.launchesSent++;
}

/** One sending of the question, whose reply the job takes in. */
async function send(
  connection: Connection,
  execution: RemoteExecution,
  question: Question,
  options: AskOptions,
  ticket?: Ticket,
): Promise<Reply> {
  const { job } = execution;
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
    generation: job.facts.generation,
    launch: execution.launchers > 0 && execution.starting ? "open" : "closed",
    heardOf: connection.confirmed.splice(0),
    wantsLog: !job.ended,
    position: options.position?.(),
    ticket,
  };
  connection.users++;
  try {
    const reply = await connection.peer.call<Reply>(RELAY, request, { signal, onItem });
    if ("report" in reply && !execution.lastReport) connection.confirmed.push(job.id);
    execution.applyReply(reply);
    return reply;
  } finally {
    connection.users--;
  }
}

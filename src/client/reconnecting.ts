import { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { HawserError, isHawserError, keeperLost } from "../protocol/errors.js";
import { type Item, isEndless, type OperationName, operations, type Params } from "../protocol/operations.js";
import { type IncomingCall, Peer } from "../protocol/peer.js";
import type { Caller, Opened, Opening, Resumed, WireContext } from "../protocol/session.js";
import type { Settings } from "../settings/settings.js";
import { failWhenSilent } from "./silence.js";

/** How many keepers in a row one call is sent to. A holder bears more, so a call that kills them costs no jobs. */
const MAX_ATTEMPTS = 8;
/** An attempt that lasted this long ends the row, since a loop over the events may run for months. */
const STEADY_MS = 10_000;
/** A keeper may have retired for a newer client's, which a loop over the events must not forestall. */
const SUCCESSOR_MS = 1000;
const LAST_WRITES_MS = 10_000;

/** Unique enough, and spares a CLI call the loading of `crypto`. */
const CALLER_ID = [Date.now(), Math.random() * 2 ** 52].map((part) => Math.floor(part).toString(36)).join("");
let callsMade = 0;

export interface Outgoing {
  name: OperationName;
  params: unknown;
  context: WireContext;
  signal?: AbortSignal;
  onItem?(item: Item): unknown;
}

export interface ReconnectingOptions {
  stateDir: string;
  dial(): Promise<Duplex>;
  opening: Opening;
  /** Answers the keeper's calls back. */
  serve(call: IncomingCall): unknown;
  /** What a job launched now inherits. */
  caller(): Caller;
}

interface Connection {
  socket: Duplex;
  peer: Peer;
  /** The answer to the opening. */
  settings: Promise<Settings>;
  /** The generation within which its calls can be resumed. */
  resumesIn?: string;
}

/** A connection to the keeper, whichever one that is by now. */
export class Reconnecting {
  readonly #options: ReconnectingOptions;
  #connecting: Promise<Connection> | undefined;
  #connection: Connection | undefined;
  readonly #mirrorWrites = new Set<Promise<unknown>>();
  #callsInFlight = 0;
  #stopWatching: (() => void) | undefined;
  #closed = false;

  constructor(options: ReconnectingOptions) {
    this.#options = options;
  }

  /** Connects, and gives the settings in force. */
  open(): Promise<Settings> {
    return this.#withConnection({ repeatable: true, resumable: false }, ({ settings }) => settings);
  }

  call<Result>({ name, params, context, signal, onItem }: Outgoing): Promise<Result> {
    const { key, computer, waitMs } = (params ?? {}) as Params<"exec">;
    const repeatable = "repeatable" in operations[name] || (name === "exec" && key != null);
    const callId = `${CALLER_ID}-${(++callsMade).toString(36)}`;
    const startedAt = performance.now();
    const progress = new Progress();
    const send = ({ peer }: Connection, resumed: boolean): Promise<Result> => {
      const waited = resumed && typeof waitMs === "number" && Math.round(performance.now() - startedAt);
      const answer = peer.call<Result>(
        name,
        waited ? { ...(params as object), waitMs: Math.max(0, waitMs - waited) } : params,
        {
          context: { ...context, callId, resumed: resumed ? progress.resumed : undefined },
          signal,
          onItem: (item: Item) => progress.isNew(item) && onItem?.(item),
        },
      );
      return isEndless(name) ? answer.catch(pauseIfRetired) : answer;
    };
    return this.#withConnection({ repeatable, resumable: computer == null }, send);
  }

  async close(): Promise<void> {
    this.#closed = true;
    const connection = await this.#connecting?.catch(() => undefined);
    if (connection?.socket instanceof Socket) connection.socket.ref();
    if (this.#mirrorWrites.size > 0) await this.#finishMirrorWrites();
    connection?.peer.close(closed());
    await connection?.peer.closed;
  }

  /**
   * Follows a keeper's death or retirement to the next keeper. A call that the last one may have begun is sent again
   * only if that is harmless, or to a successor that has the same jobs and knows what was done.
   */
  async #withConnection<T>(
    { repeatable, resumable }: { repeatable: boolean; resumable: boolean },
    work: (connection: Connection, resumed: boolean) => Promise<T>,
  ): Promise<T> {
    if (this.#callsInFlight++ === 0) this.#setBusy(true);
    /** The connection on which it may have been begun. */
    let begun: Connection | undefined;
    try {
      for (let attempt = 1; ; attempt++) {
        const startedAt = Date.now();
        let connection: Connection | undefined;
        let sent = false;
        try {
          if (this.#closed) throw closed();
          connection = this.#connection;
          const isNew = !connection?.peer.open;
          if (!connection || isNew) connection = await this.#connect();
          // A lone call goes out right behind the opening, which spares a CLI call one round trip.
          if (begun || (isNew && this.#callsInFlight > 1)) await connection.settings;
          const resumed = resumable && begun?.resumesIn !== undefined && begun.resumesIn === connection.resumesIn;
          if (begun && !resumed && !repeatable) throw keeperLost();
          sent = true;
          return await work(connection, resumed);
        } catch (error) {
          if (this.#closed || !isHawserError(error) || !["closed", "keeper_retired"].includes(error.code)) throw error;
          if (Date.now() - startedAt > STEADY_MS) attempt = 1;
          if (sent && error.code === "closed") begun = connection;
          const mayGoOn = !begun || repeatable || (resumable && begun.resumesIn !== undefined);
          if (!mayGoOn || attempt === MAX_ATTEMPTS) throw keeperLost(error);
          await connection?.peer.closed;
        }
      }
    } finally {
      if (--this.#callsInFlight === 0) this.#setBusy(false);
    }
  }

  /** An idle connection does not keep the host's process alive, and needs no answers. */
  #setBusy(busy: boolean): void {
    const { socket, peer } = this.#connection ?? {};
    this.#stopWatching?.();
    if (!(socket instanceof Socket) || !peer) return;
    this.#stopWatching = busy ? failWhenSilent(socket, peer, this.#options.stateDir) : undefined;
    if (busy) socket.ref();
    else if (!this.#closed) socket.unref();
  }

  #serve(call: IncomingCall): unknown {
    if (call.name === "caller") return this.#options.caller();
    const answer = this.#options.serve(call);
    if (call.name !== "mirror") return answer;
    const written: Promise<unknown> = Promise.allSettled([answer]).then(() => this.#mirrorWrites.delete(written));
    this.#mirrorWrites.add(written);
    return answer;
  }

  /** A write that the keeper does not hear the end of is asked for again. */
  async #finishMirrorWrites(): Promise<void> {
    const late = new Promise((resolve) => setTimeout(resolve, LAST_WRITES_MS).unref());
    await Promise.race([Promise.all(this.#mirrorWrites), late]);
    await new Promise(setImmediate);
  }

  #connect(): Promise<Connection> {
    if (this.#connection && !this.#connection.peer.open) this.#connecting = this.#connection = undefined;
    this.#connecting ??= this.#dialAndOpen().then(
      (connection) => {
        this.#connection = connection;
        this.#setBusy(true);
        return connection;
      },
      (error) => {
        this.#connecting = undefined;
        throw error;
      },
    );
    return this.#connecting;
  }

  async #dialAndOpen(): Promise<Connection> {
    const { dial, opening } = this.#options;
    const socket = await dial();
    const peer = new Peer(socket, (call) => this.#serve(call));
    const settings = peer.call<Opened>("open", opening).then(({ resumesIn, ...inForce }) => {
      connection.resumesIn = resumesIn;
      return inForce;
    });
    const connection: Connection = { socket, peer, settings };
    // A keeper that is leaving closes the connection as it goes, which is the moment to start the next.
    settings.catch((error: HawserError) => error.code === "keeper_retired" || peer.close(error));
    return connection;
  }
}

async function pauseIfRetired(error: HawserError): Promise<never> {
  if (error.code === "keeper_retired") await new Promise((resolve) => setTimeout(resolve, SUCCESSOR_MS));
  throw error;
}

function closed(): HawserError {
  return new HawserError("closed", "This connection was closed. Call connect() for a new one.");
}

/** What has come of a call's items, so that another keeper can go on from there. */
class Progress {
  readonly resumed: Resumed = { bytes: 0 };
  #started = false;

  isNew(item: Item): boolean {
    if (item.kind === "bytes") {
      this.resumed.bytes += item.bytes.length;
      this.resumed.position = item.position;
    }
    if (item.kind !== "started") return true;
    const isFirst = !this.#started;
    this.#started = true;
    return isFirst;
  }
}

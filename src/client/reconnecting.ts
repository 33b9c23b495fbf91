import type { Duplex } from "node:stream";
import { HawserError, isHawserError } from "../protocol/errors.js";
import { type Item, isEndless, type OperationName, operations, type Params } from "../protocol/operations.js";
import { type IncomingCall, Peer } from "../protocol/peer.js";
import type { Caller, Opening, WireContext } from "../protocol/session.js";
import type { Settings } from "../settings/settings.js";

/** How often in a row one call follows a keeper's death or retirement to the next keeper. */
const MAX_ATTEMPTS = 5;
/** An attempt that lasted this long ends the row, since a loop over the events may run for months. */
const STEADY_MS = 10_000;
/** A keeper may have left to make way for a newer client's, which a loop over the events must not forestall. */
const SUCCESSOR_MS = 1000;
const LAST_WRITES_MS = 10_000;

export interface Outgoing {
  name: OperationName;
  params: unknown;
  context: WireContext;
  signal?: AbortSignal;
  onItem?(item: Item): unknown;
}

/** Only a real socket can keep a process alive. */
type Socket = Duplex & { ref?(): void; unref?(): void };

export interface ReconnectingOptions {
  dial(): Promise<Socket>;
  opening: Opening;
  /** Answers the keeper's calls back. */
  serve(call: IncomingCall): unknown;
  /** What a job launched now inherits. */
  caller(): Caller;
}

interface Connection {
  socket: Socket;
  peer: Peer;
  /** The answer to the opening. */
  settings: Promise<Settings>;
}

/** A connection to the keeper, whichever one that is by now. */
export class Reconnecting {
  readonly #options: ReconnectingOptions;
  #connecting: Promise<Connection> | undefined;
  #connection: Connection | undefined;
  readonly #mirrorWrites = new Set<Promise<unknown>>();
  #callsInFlight = 0;
  #closed = false;

  constructor(options: ReconnectingOptions) {
    this.#options = options;
  }

  /** Connects, and gives the settings in force. */
  open(): Promise<Settings> {
    return this.#withConnection(true, ({ settings }) => settings);
  }

  call<Result>({ name, params, ...options }: Outgoing): Promise<Result> {
    const repeatable = "repeatable" in operations[name] || (name === "exec" && (params as Params<"exec">)?.key != null);
    return this.#withConnection(repeatable, ({ peer }) => {
      const answer = peer.call<Result>(name, params, options);
      return isEndless(name) ? answer.catch(pauseIfRetired) : answer;
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    const connection = await this.#connecting?.catch(() => undefined);
    connection?.socket.ref?.();
    if (this.#mirrorWrites.size > 0) await this.#finishMirrorWrites();
    connection?.peer.close(closed());
    await connection?.peer.closed;
  }

  async #withConnection<T>(repeatable: boolean, work: (connection: Connection) => Promise<T>): Promise<T> {
    // An idle connection does not keep the host's process alive.
    if (this.#callsInFlight++ === 0) this.#connection?.socket.ref?.();
    try {
      for (let attempt = 1; ; attempt++) {
        const startedAt = Date.now();
        let connection: Connection | undefined;
        let sent = false;
        try {
          if (this.#closed) throw closed();
          connection = this.#connection;
          if (!connection?.peer.open) {
            connection = await this.#connect();
            // A lone call goes out right behind the opening, which spares a CLI call one round trip.
            if (this.#callsInFlight > 1) await connection.settings;
          }
          sent = true;
          return await work(connection);
        } catch (error) {
          if (this.#closed || !isHawserError(error) || !["closed", "keeper_retired"].includes(error.code)) throw error;
          if (Date.now() - startedAt > STEADY_MS) attempt = 1;
          const mayHaveStarted = sent && error.code === "closed";
          if ((mayHaveStarted && !repeatable) || attempt === MAX_ATTEMPTS) throw keeperLost(error);
          await connection?.peer.closed;
        }
      }
    } finally {
      if (--this.#callsInFlight === 0 && !this.#closed) this.#connection?.socket.unref?.();
    }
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
      (connection) => (this.#connection = connection),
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
    const settings = peer.call<Settings>("open", opening);
    // A keeper that is leaving closes the connection as it goes, which is the moment to start the next.
    settings.catch((error: HawserError) => error.code === "keeper_retired" || peer.close(error));
    return { socket, peer, settings };
  }
}

async function pauseIfRetired(error: HawserError): Promise<never> {
  if (error.code === "keeper_retired") await new Promise((resolve) => setTimeout(resolve, SUCCESSOR_MS));
  throw error;
}

function closed(): HawserError {
  return new HawserError("closed", "This connection was closed. Call connect() for a new one.");
}

function keeperLost(cause: unknown): HawserError {
  const message = "The keeper ended during the call, which may have taken effect. The list action shows what is known.";
  return new HawserError("keeper_unavailable", message, { cause });
}

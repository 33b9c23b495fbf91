import type { Duplex } from "node:stream";
import { HawserError } from "../protocol/errors.js";
import { type IncomingCall, Peer } from "../protocol/peer.js";
import type { Session } from "./session.js";

/** A caller's connection, which has a session once it has been opened. */
export class Connection {
  readonly peer: Peer;
  #session: Session | undefined;
  /** Why the opening failed. A call that was sent behind it gets the same answer. */
  #refusal: unknown;

  constructor(stream: Duplex, serve: (call: IncomingCall) => unknown) {
    this.peer = new Peer(stream, serve);
  }

  get session(): Session {
    if (this.#session) return this.#session;
    throw this.#refusal ?? new HawserError("protocol_error", "A connection must start with open.");
  }

  open(admit: (peer: Peer) => Session): Session {
    try {
      this.#session = admit(this.peer);
      return this.#session;
    } catch (error) {
      this.#refusal = error;
      throw error;
    }
  }
}

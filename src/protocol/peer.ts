// Calls in both directions over one stream. A call has an id, and gets items and then one result or error. Each item is
// acknowledged, which gives back pressure. A result that moved something, such as a poll position, asks for a receipt,
// and is undone without one. A call that fails with `keeper_retired` is known not to have been started.
import type { Duplex } from "node:stream";
import { type ErrorCode, errnoOf, HawserError, toHawserError } from "./errors.js";
import { encodeFrame, FrameReader } from "./frames.js";

type Message =
  | { type: "call"; id: number; name: string; params: unknown; context?: unknown }
  | { type: "item"; id: number; item: unknown }
  | { type: "result"; id: number; result: unknown; wantsReceipt?: boolean }
  | { type: "error"; id: number; code: ErrorCode; message: string; details?: unknown }
  | { type: "cancel" | "took-item" | "receipt"; id: number }
  | { type: "farewell" };

export interface IncomingCall {
  name: string;
  params: unknown;
  context: unknown;
  /** Its reason has the code `cancelled` if the caller aborted, and `closed` if the caller is gone. */
  signal: AbortSignal;
  /** Sends an item ahead of the result. Resolves once the caller has dealt with it, or is gone. */
  emit(item: unknown): Promise<void>;
  /** Runs `undo` if the result never reaches the caller, so that what it held is not lost. */
  unlessReceived(undo: (reason: HawserError) => void): void;
  /** Runs `then` once the result has reached the caller. Only for a call that has an undo. */
  onceReceived(then: () => void): void;
}

export interface CallOptions {
  context?: unknown;
  signal?: AbortSignal;
  /** The other side holds back while the returned promises are pending. */
  onItem?(item: never): unknown;
}

interface Outgoing {
  settle(error: HawserError | undefined, result?: unknown): void;
  onItem: CallOptions["onItem"];
}

interface Incoming {
  controller: AbortController;
  undos: ((reason: HawserError) => void)[];
  onReceipt?: () => void;
  itemsInFlight: (() => void)[];
}

/** One end of a connection. Either end can call the other, and calls run side by side. */
export class Peer {
  readonly closed: Promise<void>;
  readonly #stream: Duplex;
  readonly #serve: (call: IncomingCall) => unknown;
  readonly #outgoing = new Map<number, Outgoing>();
  readonly #incoming = new Map<number, Incoming>();
  #lastId = 0;
  /** 0 if the last frame was not a call. */
  #callWrittenLast = 0;
  #open = true;

  constructor(stream: Duplex, serve: (call: IncomingCall) => unknown) {
    this.#stream = stream;
    this.#serve = serve;
    const reader = new FrameReader();
    stream.on("data", (chunk: Buffer) => {
      try {
        for (const message of reader.push(chunk)) if (this.#open) this.#receive(message as Message);
      } catch (error) {
        // Call 0 is the connection itself.
        this.#sendError(0, error);
        this.close(toHawserError(error));
      }
    });
    stream.on("error", (error) => {
      // A reset means that the other side died with bytes unread, so it never saw the last frame whole.
      if (errnoOf(error) === "ECONNRESET") this.#outgoing.get(this.#callWrittenLast)?.settle(neverStarted());
      stream.destroy();
    });
    stream.on("end", () => this.close());
    this.closed = new Promise((resolve) => stream.once("close", () => resolve(this.close())));
  }

  get open(): boolean {
    return this.#open;
  }

  /** Whether the kernel has all that was sent, so that it arrives even if this process exits. */
  get flushed(): boolean {
    return !this.#open || this.#stream.writableLength === 0;
  }

  call<Result>(name: string, params: unknown, { context, signal, onItem }: CallOptions = {}): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (signal?.aborted) throw cancelled(signal.reason);
      if (!this.#open) throw neverStarted();
      const id = ++this.#lastId;
      const frame = encodeFrame({ type: "call", id, name, params, context });
      const abort = (): void => {
        this.#send({ type: "cancel", id });
        settle(cancelled(signal?.reason));
      };
      const settle: Outgoing["settle"] = (error, result) => {
        this.#outgoing.delete(id);
        signal?.removeEventListener("abort", abort);
        if (error) reject(error);
        else resolve(result as Result);
      };
      this.#outgoing.set(id, { settle, onItem });
      signal?.addEventListener("abort", abort);
      this.#callWrittenLast = id;
      // Frames that wait their turn are written as one and fail as one, though some may have arrived.
      const alone = this.#stream.writableLength === 0;
      this.#stream.write(frame, (error) => error && alone && settle(neverStarted()));
    });
  }

  /** Last words before an exit: no unanswered call was started, so each can be sent again elsewhere. */
  farewell(): void {
    this.#send({ type: "farewell" });
  }

  /** Fails this end's calls with `reason`, and aborts the other end's. */
  close(reason?: HawserError): void {
    if (!this.#open) return;
    this.#open = false;
    this.#stream.end(() => this.#stream.destroy());
    const gone = new HawserError("closed", "The connection closed before the answer came.");
    for (const call of this.#outgoing.values()) call.settle(reason ?? gone);
    for (const id of this.#incoming.keys()) this.#abandon(id, gone);
  }

  #receive(message: Message): void {
    if (message?.type === "farewell") return void this.close(neverStarted());
    if (typeof message?.id !== "number") throw new HawserError("protocol_error", "A frame is not a Hawser message.");
    const { id } = message;
    const outgoing = this.#outgoing.get(id);
    switch (message.type) {
      case "call":
        return void this.#answer(message);
      case "cancel":
        return void this.#abandon(id, cancelled());
      case "receipt":
        return void this.#forget(id)?.onReceipt?.();
      case "took-item":
        return void this.#incoming.get(id)?.itemsInFlight.shift()?.();
      case "item": {
        const took = (): void => this.#send({ type: "took-item", id });
        return void Promise.resolve(outgoing?.onItem?.(message.item as never)).then(took, took);
      }
      case "result":
        if (outgoing && message.wantsReceipt) this.#send({ type: "receipt", id });
        return void outgoing?.settle(undefined, message.result);
      case "error": {
        const error = new HawserError(message.code, message.message, { details: message.details });
        return void (id === 0 ? this.close(error) : outgoing?.settle(error));
      }
      default:
        throw new HawserError("protocol_error", "A frame has an unknown type of message.");
    }
  }

  async #answer({ id, name, params, context }: Message & { type: "call" }): Promise<void> {
    const incoming: Incoming = { controller: new AbortController(), undos: [], itemsInFlight: [] };
    const { signal } = incoming.controller;
    this.#incoming.set(id, incoming);
    try {
      const result = await this.#serve({
        name,
        params,
        context,
        signal,
        emit: async (item) => {
          if (signal.aborted) return;
          this.#send({ type: "item", id, item });
          await new Promise<void>((resolve) => incoming.itemsInFlight.push(resolve));
        },
        unlessReceived: (undo) => (signal.aborted ? undo(signal.reason) : incoming.undos.push(undo)),
        onceReceived: (then) => (incoming.onReceipt = then),
      });
      const wantsReceipt = incoming.undos.length > 0 || undefined;
      this.#send({ type: "result", id, result, wantsReceipt });
      if (!wantsReceipt) this.#forget(id);
    } catch (error) {
      this.#sendError(id, error);
      this.#abandon(id, toHawserError(error));
    }
  }

  #abandon(id: number, reason: HawserError): void {
    const incoming = this.#forget(id);
    incoming?.controller.abort(reason);
    for (const undo of incoming?.undos ?? []) {
      try {
        undo(reason);
      } catch {
        // Its caller is not there to be told, and the other undos still have to run.
      }
    }
  }

  #forget(id: number): Incoming | undefined {
    const incoming = this.#incoming.get(id);
    this.#incoming.delete(id);
    for (const release of incoming?.itemsInFlight.splice(0) ?? []) release();
    return incoming;
  }

  #sendError(id: number, error: unknown): void {
    const { code, message, details } = toHawserError(error);
    this.#send({ type: "error", id, code, message, details });
  }

  #send(message: Message): void {
    if (!this.#open) return;
    this.#stream.write(encodeFrame(message));
    this.#callWrittenLast = 0;
  }
}

function cancelled(cause?: unknown): HawserError {
  return new HawserError("cancelled", "The call was aborted.", { cause });
}

function neverStarted(): HawserError {
  return new HawserError("keeper_retired", "The other side left before it took the call. Nothing was done.");
}

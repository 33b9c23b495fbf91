import { HawserError } from "../protocol/errors.js";
import type { Item } from "../protocol/operations.js";
import type { IncomingCall } from "../protocol/peer.js";
import type { Ticket } from "./wire.js";

/** Longer than a near keeper goes on trying. Meanwhile a job that prints much waits, as for any slow reader. */
const HOLD_MS = 15_000;
const MAX_SPENT = 10_000;

/** The parts of a call that would end with its link. */
type Line = Pick<IncomingCall, "signal" | "emit" | "unlessReceived">;

const held = new Map<string, HeldCall>();
/** Calls that are over here, and of which a sending may still arrive. */
const spent = new Set<string>();

/** The far side: carries a call out once, however often it is sent, and gives each sending the items that it lacks. */
export function holdAcrossBreaks(ticket: Ticket, link: IncomingCall, serve: (line: Line) => unknown): Promise<unknown> {
  const known = held.get(ticket.id);
  if (known ? ticket.attempt < known.attempt : spent.has(ticket.id) || ticket.received > 0) {
    const message = "The link to its computer was down for too long for the call to go on. It may have taken effect.";
    throw new HawserError("computer_unreachable", message);
  }
  const call = known ?? new HeldCall(ticket.id, serve);
  held.set(ticket.id, call);
  return call.answerOn(link, ticket);
}

class HeldCall {
  attempt = 0;
  readonly #id: string;
  readonly #controller = new AbortController();
  readonly #undos: ((reason: HawserError) => void)[] = [];
  /** The items that the near side may not have had, in order. */
  readonly #untaken: { index: number; item: Item; taken(): void }[] = [];
  readonly #answer: Promise<unknown>;
  #emitted = 0;
  #lastTaken: Promise<void> | undefined;
  #link: IncomingCall | undefined;
  #expiry: NodeJS.Timeout | undefined;

  constructor(id: string, serve: (line: Line) => unknown) {
    this.#id = id;
    this.#answer = this.#serve(serve);
  }

  answerOn(link: IncomingCall, { attempt, received }: Ticket): Promise<unknown> {
    clearTimeout(this.#expiry);
    this.attempt = attempt;
    this.#link = link;
    this.#takenBefore(received);
    for (const { index, item } of this.#untaken) this.#send(index, item);

    link.onceReceived(() => (attempt === 0 ? held.delete(this.#id) : this.#spend()));
    link.unlessReceived((reason) => {
      if (this.#link !== link) return;
      this.#link = undefined;
      if (reason.code === "cancelled") this.#abandon(reason);
      else this.#expiry = setTimeout(() => this.#abandon(reason), HOLD_MS);
    });
    return this.#answer;
  }

  async #serve(serve: (line: Line) => unknown): Promise<unknown> {
    const { signal } = this.#controller;
    const result = await serve({
      signal,
      emit: async (item) => (signal.aborted ? undefined : this.#emit(item as Item)),
      unlessReceived: (undo) => (signal.aborted ? undo(signal.reason) : this.#undos.push(undo)),
    });
    await this.#lastTaken;
    return result;
  }

  #emit(borrowed: Item): Promise<void> {
    const item = borrowed.kind === "bytes" ? { ...borrowed, bytes: Buffer.from(borrowed.bytes) } : borrowed;
    const index = this.#emitted++;
    this.#lastTaken = new Promise((taken) => this.#untaken.push({ index, item, taken }));
    this.#send(index, item);
    return this.#lastTaken;
  }

  #send(index: number, item: Item): void {
    const link = this.#link;
    void link?.emit(item).then(() => link.signal.aborted || this.#takenBefore(index + 1));
  }

  #takenBefore(end: number): void {
    while (this.#untaken[0] && this.#untaken[0].index < end) this.#untaken.shift()?.taken();
  }

  #abandon(reason: HawserError): void {
    this.#spend();
    this.#controller.abort(reason);
    this.#takenBefore(Infinity);
    for (const undo of this.#undos) undo(reason);
  }

  #spend(): void {
    held.delete(this.#id);
    spent.add(this.#id);
    const [oldest = ""] = spent;
    if (spent.size > MAX_SPENT) spent.delete(oldest);
  }
}

import type { JobEvent } from "../protocol/results.js";
import { iterateItems } from "./items.js";
import type { CallContext, Link } from "./link.js";

/** The endings of the scope's handed-back jobs. */
export class EventFeed implements AsyncIterable<JobEvent> {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  /** The events that nobody has consumed, oldest first. */
  async peek(context?: CallContext): Promise<JobEvent[]> {
    return (await this.#link.call("events", {}, context)).events;
  }

  /** Consumes an event. False if it was gone already. */
  async ack(id: string, context?: CallContext): Promise<boolean> {
    return (await this.#link.call("ack", { id }, context)).consumed;
  }

  /** The events that stand, and then each new one. An event stays until it is acknowledged or its job is polled. */
  follow(context?: CallContext): AsyncIterable<JobEvent> {
    // A new keeper starts with the events that stand, some of which this loop has had.
    const seen = new Set<string>();
    return iterateItems(
      (signal, onItem) => this.#link.call("follow-events", {}, { signal }, onItem),
      (item) => (item.kind === "event" && !seen.has(item.event.id) && seen.add(item.event.id) ? item.event : undefined),
      context?.signal,
    );
  }

  [Symbol.asyncIterator](): AsyncIterator<JobEvent> {
    return this.follow()[Symbol.asyncIterator]();
  }
}

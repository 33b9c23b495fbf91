import { firstOf } from "../engine/watchers.js";
import type { JobEvent } from "../protocol/results.js";
import { type Call, keeperOf } from "./call.js";

/** How many events may be on their way to a caller. The rest wait in the store. */
const WINDOW = 256;

/** The events that stand, and then each new one, until the caller stops. It consumes none. */
export async function followEvents(_: unknown, call: Call): Promise<Record<string, never>> {
  const { scope, emit, signal } = call;
  const { events, store } = keeperOf(call);
  const inFlight = new Set<Promise<unknown>>();
  const send = (event: JobEvent): void => {
    const taken: Promise<unknown> = emit({ kind: "event", event }).then(() => inFlight.delete(taken));
    inFlight.add(taken);
  };

  for (let cursor = 0; !signal.aborted; await Promise.all(inFlight)) {
    const stored = store.endings.eventsAfter(scope, cursor, WINDOW);
    for (const { event } of stored) send(event);
    cursor = stored.at(-1)?.cursor ?? cursor;
    if (stored.length === WINDOW) continue;

    // Caught up. New events are sent as they come, since a waiting poll would take them from the store first.
    await firstOf(signal, undefined, (fellBehind) =>
      events.listen((ending) => {
        if (!ending.event || ending.scope !== scope) return;
        send(ending.event);
        if (inFlight.size < WINDOW) return;
        cursor = store.endings.cursor();
        fellBehind();
      }),
    );
  }
  return {};
}

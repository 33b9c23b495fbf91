import { firstOf } from "../../jobs/waiting.js";
import type { JobEvent } from "../../protocol/results.js";
import type { Call } from "../call.js";

/** The events that stand, and then each new one, until the caller stops. It consumes none. */
export async function followEvents(_: unknown, { keeper, scope, emit, signal }: Call): Promise<Record<string, never>> {
  const { events } = keeper.registry;
  const send = (event: JobEvent): void => void emit({ kind: "event", event });
  events.peek(scope).forEach(send);
  await firstOf(signal, undefined, () => events.listen((it) => it.event && it.scope === scope && send(it.event)));
  return {};
}

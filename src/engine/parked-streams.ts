// A live stream whose keeper has gone is started again by the next one at once, before any output is read, and parked
// until its consumer comes back. A parked stream is a slow consumer like any other, so it makes the job wait.
import type { Item } from "../protocol/operations.js";
import type { Execution } from "./execution.js";
import type { Past } from "./journal.js";
import { type Consumer, streamLive, streamRedacted } from "./streaming.js";

const OUTPUT_MISSED = "Its keeper ended during the call, and some output may not have been passed on. The log has it.";

interface Parked {
  /** How many bytes the last keeper had sent. */
  sent: number;
  streamed: Promise<void>;
  unpark(consumer: Consumer): void;
}

const parked = new Map<string, Parked>();

export function parkStreams(execution: Execution, { calls }: Past, givenUp: Promise<void>): void {
  for (const [callId, { sent, redacted }] of Object.entries(calls.streams)) {
    const controller = new AbortController();
    let arrive: (consumer?: Consumer) => void;
    const arrived = new Promise<Consumer | undefined>((resolve) => (arrive = resolve));
    const emit = (item: Item): Promise<void> => {
      const copy = item.kind === "bytes" ? { ...item, bytes: Buffer.from(item.bytes) } : item;
      return arrived.then((consumer) => consumer?.emit(copy));
    };
    const streamed = (redacted ? streamRedacted : streamLive)(
      execution,
      { emit, signal: controller.signal, callId },
      sent,
    );
    const unpark = (consumer?: Consumer): void => {
      parked.delete(callId);
      arrive(consumer);
      if (consumer) consumer.signal.addEventListener("abort", () => controller.abort());
      else controller.abort();
    };
    void givenUp.then(() => parked.has(callId) && unpark());
    parked.set(callId, { sent, streamed, unpark });
  }
}

/** Goes on with a call's live stream until the job ends. Resolves with a note, if the consumer may have missed some. */
export async function resumeStream(consumer: Consumer): Promise<string | undefined> {
  const stream = parked.get(consumer.callId ?? "");
  stream?.unpark(consumer);
  await stream?.streamed;
  return stream && stream.sent <= (consumer.resumed?.bytes ?? 0) ? undefined : OUTPUT_MISSED;
}

import { Readable } from "node:stream";
import type { Item } from "../protocol/operations.js";

type Start = (signal: AbortSignal, onItem: (item: Item) => Promise<void> | undefined) => Promise<unknown>;

/** A streaming call as an async iterable. It starts at once, and leaving the loop ends it. */
export function iterateItems<T>(
  start: Start,
  pick: (item: Item) => T | undefined,
  signal?: AbortSignal,
): AsyncIterable<T> {
  const controller = new AbortController();
  const heldBack: (() => void)[] = [];
  const values = new Readable({
    objectMode: true,
    read: () => {
      for (const release of heldBack.splice(0)) release();
    },
  });
  values.on("close", () => controller.abort());
  // An error before the loop begins is thrown by the loop, and must not end the host meanwhile.
  values.on("error", () => {});

  start(signal ? AbortSignal.any([signal, controller.signal]) : controller.signal, (item) => {
    const value = pick(item);
    return value === undefined || values.push(value) ? undefined : new Promise((release) => heldBack.push(release));
  }).then(
    () => values.push(null),
    (error) => values.destroy(error),
  );
  return values;
}

export function bytesOf(item: Item): Buffer | undefined {
  return item.kind === "bytes" ? item.bytes : undefined;
}

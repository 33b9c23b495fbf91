import { setImmediate } from "node:timers/promises";
import { HawserError } from "../protocol/errors.js";

/** Long work, which yields wherever it can be paused. */
export type Steps<Result> = Generator<undefined, Result>;

const SLICE_MS = 2;

/** Runs `steps` a slice at a time, so that other calls are answered meanwhile. `name` is for the error on an abort. */
export async function inSlices<Result>(steps: Steps<Result>, name: string, signal?: AbortSignal): Promise<Result> {
  for (let sliceEnd = performance.now() + SLICE_MS; ; ) {
    if (signal?.aborted) throw new HawserError("cancelled", `The ${name} was cancelled.`);
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() < sliceEnd) continue;
    await setImmediate();
    sliceEnd = performance.now() + SLICE_MS;
  }
}

/** Calls `action` on each item, and can be paused after every few. */
export function* each<Item>(items: readonly Item[], action: (item: Item, index: number) => void): Steps<void> {
  for (const [index, item] of items.entries()) {
    action(item, index);
    if (index % 64 === 63) yield;
  }
}

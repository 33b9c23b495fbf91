import { setImmediate } from "node:timers/promises";
import { HawserError } from "./errors.js";

/** Long work, which yields wherever it can be paused. */
export type Steps<Result> = Generator<undefined, Result>;

/** A short command needs several turns of the event loop, and may wait this long for each. */
const SLICE_MS = 1;

/** Runs `steps` a slice at a time, so that other calls are answered meanwhile. `name` is for the error on an abort. */
export async function inSlices<Result>(steps: Steps<Result>, name: string, signal?: AbortSignal): Promise<Result> {
  if (signal?.aborted) throw cancelled(name);
  return runSliced(steps, name, signal);
}

/** As `inSlices`, but work that fits in one slice gives its result at once. */
export function runSliced<Result>(steps: Steps<Result>, name: string, signal?: AbortSignal): Result | Promise<Result> {
  const first = runSlice(steps);
  return first.done ? first.value : runRest(steps, name, signal);
}

/** For a caller that cannot wait, or knows the work to be short. */
export function atOnce<Result>(steps: Steps<Result>): Result {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

async function runRest<Result>(steps: Steps<Result>, name: string, signal?: AbortSignal): Promise<Result> {
  for (;;) {
    await setImmediate();
    if (signal?.aborted) throw cancelled(name);
    const step = runSlice(steps);
    if (step.done) return step.value;
  }
}

function runSlice<Result>(steps: Steps<Result>): IteratorResult<undefined, Result> {
  for (const end = performance.now() + SLICE_MS; ; ) {
    const step = steps.next();
    if (step.done || performance.now() >= end) return step;
  }
}

function cancelled(name: string): HawserError {
  return new HawserError("cancelled", `The ${name} was cancelled.`);
}

/** Calls `action` on each item, and can be paused after every few. */
export function* each<Item>(items: readonly Item[], action: (item: Item, index: number) => void): Steps<void> {
  for (const [index, item] of items.entries()) {
    action(item, index);
    if (index % 64 === 63) yield;
  }
}

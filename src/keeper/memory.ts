// Neither V8 nor malloc gives back by itself what a flood or a picture made it take, and a keeper lives for days.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { Backend } from "../process/backend.js";
import { MIB } from "../protocol/limits.js";

const CHECK_MS = 5000;
const IDLE_UTILIZATION = 0.02;
const GROWTH_BYTES = 8 * MIB;
/** V8 shrinks its young generation only at a collection that follows a quiet time since the one before. */
const PASSES = 3;

/** Collects garbage when the process has grown and then fallen idle, since that pauses it for some milliseconds. */
export function returnMemoryWhenIdle(backend: Backend): void {
  const trim = backend.tuneAllocator?.();
  let settled = process.memoryUsage.rss();
  let passesLeft = 0;
  let since = performance.eventLoopUtilization();
  const check = (): void => {
    const isIdle = performance.eventLoopUtilization(since).utilization < IDLE_UTILIZATION;
    if (isIdle && process.memoryUsage.rss() > settled + GROWTH_BYTES) passesLeft = PASSES;
    if (isIdle && passesLeft > 0) {
      passesLeft--;
      collectGarbage();
      trim?.();
      settled = process.memoryUsage.rss();
    }
    since = performance.eventLoopUtilization();
  };
  setInterval(check, CHECK_MS).unref();
}

let collector: (() => void) | undefined;

function collectGarbage(): void {
  if (!collector) {
    setFlagsFromString("--expose-gc");
    collector = runInNewContext("gc") as () => void;
    // V8 takes cached code only under the flags that it was made with.
    setFlagsFromString("--no-expose-gc");
  }
  collector();
}

import { ChildProcess } from "node:child_process";
import { Socket as DatagramSocket } from "node:dgram";
import { Server } from "node:net";
import timers from "node:timers";
import timerPromises from "node:timers/promises";
import type { Worker } from "node:worker_threads";
import { beforeCalls, intercept } from "./intercept.js";
import { retireWorker } from "./reuse.js";

// What a command has under way dies with a fresh process. Here timers are cancelled, and anything else costs the worker.

type Timer = (NodeJS.Timeout | NodeJS.Immediate) & { _destroyed?: boolean };

const LEFT_RUNNING = "it leaves something running";

const pending = new Map<Timer, (timer: never) => void>();
const threads: Worker[] = [];
let pruneAt = 1024;
let tracking = false;

const { setImmediate: nextTurn } = timers;

export function prepareLeftovers(): void {
  const cancellers = { setTimeout: clearTimeout, setInterval: clearInterval, setImmediate: clearImmediate };
  for (const [name, cancel] of Object.entries(cancellers)) {
    intercept(timers, name, (original, self, args) => {
      const timer = Reflect.apply(original, self, args) as Timer;
      if (tracking) remember(timer, cancel);
      return timer;
    });
    Reflect.set(globalThis, name, Reflect.get(timers, name));
  }
  // Work that does not hold the event loop would run on into the next command.
  for (const { prototype } of [ChildProcess, Server, DatagramSocket]) {
    beforeCalls(prototype, ["unref"], () => tracking && retireWorker(LEFT_RUNNING));
  }
  process.on("worker", (thread) => tracking && threads.push(thread));
  beforeCalls(timerPromises, ["setTimeout", "setInterval"], ([, , options]) => {
    if (tracking && Object(options).ref === false) retireWorker(LEFT_RUNNING);
  });
}

export function trackLeftovers(): void {
  tracking = true;
}

export function cancelTimers(): void {
  for (const [timer, cancel] of pending) cancel(timer as never);
  pending.clear();
}

/** Lets the command's stack unwind and its handles close, and then looks at what is still there. */
export async function clearLeftovers(): Promise<void> {
  await new Promise(nextTurn);
  await new Promise(nextTurn);
  cancelTimers();
  // A thread that has ended has no id.
  if (threads.splice(0).some(({ threadId }) => threadId !== -1)) retireWorker(LEFT_RUNNING);
  tracking = false;
}

function remember(timer: Timer, cancel: (timer: never) => void): void {
  if (pending.size >= pruneAt) {
    for (const known of pending.keys()) if (known._destroyed) pending.delete(known);
    pruneAt = Math.max(1024, pending.size * 2);
  }
  pending.set(timer, cancel);
}

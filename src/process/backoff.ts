/** 0 is the next turn of the event loop. The last delay repeats, and bounds how late anything is noticed. */
const DELAYS_MS = [0, 0, 0, 1, 1, 2, 4, 8, 16];
const LAST_STEP = DELAYS_MS.length - 1;

/** Past this many fresh starts in one window the output is a flood, and the steady pace will do. */
const RESTARTS = 6;
const WINDOW_MS = 100;

export interface Backoff {
  /** Something happened, so look again soon. Cheap enough to call for each chunk of output. */
  reset(): void;
  stop(): void;
}

/** Calls `probe` very soon, then ever less often, until it is stopped. It is never called before this returns. */
export function backoff(probe: () => void): Backoff {
  let step = 0;
  let stopped = false;
  let restarts = 0;
  let windowStart = 0;
  let immediate: NodeJS.Immediate | undefined;
  let timer: NodeJS.Timeout | undefined;

  function cancel(): void {
    clearImmediate(immediate);
    clearTimeout(timer);
  }

  function schedule(): void {
    const delay = DELAYS_MS[step];
    if (delay) timer = setTimeout(run, delay);
    else immediate = setImmediate(run);
  }

  function run(): void {
    step = Math.min(step + 1, LAST_STEP);
    schedule();
    probe();
  }

  schedule();
  return {
    reset() {
      if (stopped || step === 0) return;
      const now = performance.now();
      if (now - windowStart > WINDOW_MS) {
        windowStart = now;
        restarts = 0;
      }
      if (++restarts > RESTARTS) return;
      cancel();
      step = 0;
      schedule();
    },
    stop() {
      stopped = true;
      cancel();
    },
  };
}

/** Resolves once something holds that the kernel cannot signal. */
export function until(holds: () => boolean): Promise<void> {
  return new Promise((resolve) => {
    const probing = backoff(() => {
      if (!holds()) return;
      probing.stop();
      resolve();
    });
  });
}

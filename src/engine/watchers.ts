export type Unsubscribe = () => void;

export interface Watchable {
  /** Calls `watcher` after each change, until the returned function is called. */
  watch(watcher: () => void): Unsubscribe;
}

export class Watchers implements Watchable {
  readonly #watchers = new Set<() => void>();

  watch(watcher: () => void): Unsubscribe {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  notify(): void {
    for (const watcher of this.#watchers) {
      try {
        watcher();
      } catch (error) {
        // It is reported by itself, so that the other watchers, and the work that they watch, go on.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }
}

/** Resolves once `holds`, which is asked after each change of the subject, or at the deadline or the abort. */
export function waitUntil(
  subject: Watchable,
  holds: () => boolean,
  signal?: AbortSignal,
  waitMs?: number,
): Promise<void> {
  return firstOf(signal, waitMs, (finish) => {
    if (holds()) queueMicrotask(finish);
    return subject.watch(() => holds() && finish());
  });
}

/** Resolves when `subscribe`'s source calls back, or at the deadline or the abort, and then unsubscribes. */
export function firstOf(
  signal: AbortSignal | undefined,
  waitMs: number | undefined,
  subscribe: (finish: () => void) => Unsubscribe,
): Promise<void> {
  return new Promise((resolve) => {
    const finish = (): void => {
      for (const cleanup of cleanups) cleanup?.();
      resolve();
    };
    const deadline = waitMs === undefined ? undefined : after(waitMs, finish);
    const cleanups = [deadline, signal && onAbort(signal, finish), subscribe(finish)];
  });
}

export function after(ms: number, callback: () => void): Unsubscribe {
  const timer = setTimeout(callback, ms);
  return () => clearTimeout(timer);
}

export function onAbort(signal: AbortSignal, callback: () => void): Unsubscribe {
  const listener = (): void => callback();
  if (signal.aborted) queueMicrotask(listener);
  signal.addEventListener("abort", listener);
  return () => signal.removeEventListener("abort", listener);
}

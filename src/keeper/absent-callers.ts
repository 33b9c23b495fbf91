import { kill } from "../process/tree.js";

/** How long a caller that could come back is given to do so. */
const RECLAIM_MS = 10_000;

/** The callers whose calls were in flight when the last keeper went. */
export class AbsentCallers {
  readonly #pids = new Set<number>();

  connected(pid: number | undefined): void {
    if (pid !== undefined) this.#pids.delete(pid);
  }

  /** Resolves once its call will not come again. One that is suspended or busy has not yet seen its keeper go. */
  givenUp(pid: number | undefined): Promise<void> {
    if (pid !== undefined) this.#pids.add(pid);
    return new Promise((resolve) => {
      let isLastWait = false;
      const timer = setTimeout(() => {
        if (isLastWait || pid === undefined || kill(pid, 0) !== "sent") return resolve();
        isLastWait = !this.#pids.has(pid);
        timer.refresh();
      }, RECLAIM_MS).unref();
    });
  }
}

import type { Exit } from "../process/backend.js";
import { messageOf } from "../protocol/errors.js";
import type { FinalizeRequest, Sandbox } from "../settings/settings.js";
import { type Finalized, observed, type Stop } from "./outcome.js";
import { firstOf } from "./watchers.js";

const FINALIZER_MS = 30_000;

/** What a sandbox's finalizer is told. There is no exit if the program never started. */
export function finalizeRequestOf(exit: Exit | undefined, stop: Stop | undefined): FinalizeRequest {
  return { ...(exit && observed(exit)), timedOut: stop?.reason === "timeout" };
}

/** Runs a sandbox's finalizer within its time limit. Resolves with why it failed, if it did. */
export async function runFinalizer(finalize: (signal: AbortSignal) => unknown): Promise<string | undefined> {
  const controller = new AbortController();
  let failure: string | undefined = `it did not finish in ${FINALIZER_MS / 1000} s`;
  await firstOf(undefined, FINALIZER_MS, (finish) => {
    void (async () => finalize(controller.signal))()
      .then(
        () => (failure = undefined),
        (error) => (failure = messageOf(error) || "no message"),
      )
      .then(finish);
    return () => {};
  });
  const result = failure;
  controller.abort();
  return result;
}

export type Finalizer = (exit?: Exit, stop?: Stop) => Promise<Finalized & { cause?: unknown }>;

/** For a sandbox in this process. Its finalizer runs at the first call, and later ones give the same result. */
export function finalizerOf(sandbox: Sandbox | undefined): Finalizer {
  let result: ReturnType<Finalizer> | undefined;
  const run: Finalizer = async (exit, stop) => {
    if (!sandbox || !("prepare" in sandbox)) return {};
    let cause: unknown;
    const finalizerError = await runFinalizer(async () => {
      try {
        await sandbox.finalize?.(finalizeRequestOf(exit, stop));
      } catch (error) {
        cause = error;
        throw error;
      }
    });
    return { finalizerError, cause };
  };
  return (exit, stop) => {
    result ??= run(exit, stop);
    return result;
  };
}

import type { Exit, StreamName } from "../process/backend.js";
import { HawserError } from "../protocol/errors.js";
import { formatBytes, MIB } from "../protocol/limits.js";
import type { Execution, OutputListener } from "./execution.js";
import type { WarmCommand, WarmResult } from "./options.js";

const OUTPUT_LIMIT = 256 * MIB;

/**
 * Starts a command, feeds it and collects its result. Whatever ends it early goes through `controller`, and this
 * settles only once its process is gone. `subject` names that process in an error.
 */
export async function supervise(
  subject: string,
  start: (listener: OutputListener) => Execution,
  { stdin, timeoutMs, onOutput }: WarmCommand,
  controller: AbortController,
): Promise<WarmResult> {
  controller.signal.throwIfAborted();
  const chunks: Record<StreamName, Buffer[]> = { stdout: [], stderr: [] };
  let bytes = 0;
  const execution = start((borrowed, stream) => {
    if (controller.signal.aborted) return;
    try {
      bytes += borrowed.length;
      if (bytes > OUTPUT_LIMIT) {
        throw new HawserError("limit_exceeded", `The output is over the limit of ${formatBytes(OUTPUT_LIMIT)}.`);
      }
      const chunk = Buffer.from(borrowed);
      chunks[stream].push(chunk);
      onOutput?.(chunk, stream);
    } catch (error) {
      controller.abort(error);
    }
  });
  if (stdin !== undefined) execution.feed(stdin);

  const exit = await exitOrStop(execution, controller, timeoutMs);
  controller.signal.throwIfAborted();
  const output = { stdout: Buffer.concat(chunks.stdout).toString(), stderr: Buffer.concat(chunks.stderr).toString() };
  if (exit.signal === undefined) return { exitCode: exit.code, ...output };
  throw new HawserError("worker_failed", `${subject} was killed by ${exit.signal}.`, {
    details: { signal: exit.signal, ...output },
  });
}

async function exitOrStop(execution: Execution, controller: AbortController, timeoutMs?: number): Promise<Exit> {
  let stopped: Promise<void> | undefined;
  const stop = (): void => {
    stopped = execution.stop();
  };
  const expire = (): void =>
    controller.abort(new HawserError("cancelled", `The command timed out after ${timeoutMs} ms.`));
  const timer = timeoutMs === undefined ? undefined : setTimeout(expire, timeoutMs);
  controller.signal.addEventListener("abort", stop);
  try {
    return await execution.outcome;
  } finally {
    clearTimeout(timer);
    controller.signal.removeEventListener("abort", stop);
    await stopped;
  }
}

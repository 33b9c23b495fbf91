import type { Backend } from "../process/backend.js";
import { backoff } from "../process/backoff.js";
import type { Pattern } from "../text/pattern.js";
import type { Job } from "./job.js";
import type { Prompt } from "./run.js";

/** A prompt may be a passing one, so a caller who waits for something else is given this long to see that come. */
const PROMPT_STANDS_MS = 1000;

interface Port {
  number: number;
  backend: Pick<Backend, "listeners">;
}

export interface Conditions {
  reader: string;
  signal: AbortSignal;
  waitMs?: number;
  output?: { pattern: Pattern; from: number; echo?: string };
  port?: Port;
  /** Input is on its way, and the wait is for the program's response to it. */
  input?: { sent: Promise<unknown>; response(): Waited | undefined };
}

export interface Waited {
  /** Only if there was an `until…` condition. */
  met?: boolean;
  /** Only if the wait has just looked. */
  prompt?: Prompt;
  note?: string;
}

/** Waits for the job's end, a condition, a prompt or the deadline, whichever comes first. It never rejects. */
export function waitFor(job: Job, conditions: Conditions): Promise<Waited> {
  const { signal, waitMs, output, port } = conditions;
  const unmet: Waited = output || port ? { met: false } : {};
  const matched = output && job.output.watch(output.pattern, output.from, output.echo);

  return new Promise((resolve) => {
    const cleanups: (() => void)[] = [];
    const finish = (waited: Waited = {}): void => {
      for (const cleanup of cleanups.splice(0)) cleanup();
      resolve({ ...unmet, ...waited });
    };
    const lookAtLog = (): void => {
      if (matched?.()) finish({ met: true });
      else if (job.ended) finish();
    };

    cleanups.push(job.watch(lookAtLog), onAbort(signal, finish));
    // Even the shortest wait for a port gets one look at it.
    if (waitMs !== undefined) cleanups.push(after(waitMs, async () => finish(port && (await lookAtPort(job, port)))));
    if (port) cleanups.push(probePort(job, port, finish));
    if (job.run?.takesInput) cleanups.push(probePrompt(job, conditions, finish));
    lookAtLog();
  });
}

/** Resolves once `holds`, which is asked after each change of the job, or at the deadline or the abort. */
export function waitUntil(job: Job, holds: () => boolean, signal?: AbortSignal, waitMs?: number): Promise<void> {
  return firstOf(signal, waitMs, (finish) => {
    if (holds()) queueMicrotask(finish);
    return job.watch(() => holds() && finish());
  });
}

/** Resolves when `subscribe`'s source calls back, or at the deadline or the abort, and then unsubscribes. */
export function firstOf(
  signal: AbortSignal | undefined,
  waitMs: number | undefined,
  subscribe: (finish: () => void) => () => void,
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

/** Nothing while the port is closed. */
async function lookAtPort(job: Job, { number, backend }: Port): Promise<Waited | undefined> {
  const listener = (await backend.listeners(number)).get(number);
  if (listener === undefined) return void job.earlierListeners?.delete(number);
  if (!job.earlierListeners)
    return { met: true, note: `It is not known whether port ${number} was in use before this job.` };
  if (listener !== job.earlierListeners.get(number)) return { met: true };
  return { met: false, note: `Port ${number} was already in use by another process before this job started.` };
}

function probePort(job: Job, port: Port, finish: (waited: Waited) => void): () => void {
  let looking = false;
  const probes = backoff(async () => {
    if (looking) return;
    looking = true;
    const found = await lookAtPort(job, port);
    if (found) finish(found);
    looking = false;
  });
  return () => probes.stop();
}

function probePrompt(job: Job, conditions: Conditions, finish: (waited: Waited) => void): () => void {
  const { reader, input, output, port } = conditions;
  const hasCondition = Boolean(output || port);
  let sending = input !== undefined;
  let standing: { activity: number; since: number } | undefined;

  const probes = backoff(() => {
    const { run } = job;
    if (!run?.takesInput || sending) return;
    if (input && !hasCondition) {
      const response = input.response();
      return response && finish(response);
    }
    if (job.promptsShown.get(reader) === run.activity) return;

    const prompt = run.prompt();
    if (prompt === "no") standing = undefined;
    else if (standing?.activity !== run.activity) standing = { activity: run.activity, since: performance.now() };
    if (standing && (!hasCondition || performance.now() - standing.since >= PROMPT_STANDS_MS)) finish({ prompt });
  });
  let stopped = false;
  void input?.sent.then(() => {
    sending = false;
    if (!stopped) probes.reset();
  });
  const unwatch = job.watch(() => probes.reset());
  return () => {
    stopped = true;
    unwatch();
    probes.stop();
  };
}

function after(ms: number, callback: () => void): () => void {
  const timer = setTimeout(callback, ms);
  return () => clearTimeout(timer);
}

function onAbort(signal: AbortSignal, callback: () => void): () => void {
  const listener = (): void => callback();
  if (signal.aborted) queueMicrotask(listener);
  signal.addEventListener("abort", listener);
  return () => signal.removeEventListener("abort", listener);
}

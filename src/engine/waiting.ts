// Every wait for a running program: for its end, for text, for a port, for a prompt, or for its response to input.
// The end and the text come as events. The kernel cannot signal a port or a prompt, so those are probed with backoff.

import { setTimeout as delay } from "node:timers/promises";
import { backoff } from "../process/backoff.js";
import type { Outcome } from "../protocol/outcome.js";
import { inSlices, type Steps } from "../protocol/slices.js";
import type { Pattern } from "../text/pattern.js";
import { watchActivity } from "./activity.js";
import type { Execution, Prompt } from "./execution.js";
import type { JobOutput } from "./job-output.js";
import { type PortCondition, PortWait } from "./ports.js";
import { TextWait } from "./text-wait.js";
import { after, onAbort, type Unsubscribe } from "./watchers.js";

/** A prompt may be a passing one, so a caller who waits for something else is given this long to see that come. */
const PROMPT_STANDS_MS = 1000;
/** The use of the CPU is measured over this last part of a wait. */
const ACTIVITY_WINDOW_MS = 500;
/** Longer than a test runner takes between two updates of its clock. */
const IDLE_QUIET_MS = 1500;
/** How far a server that is slow to answer may take a wait past its deadline. */
const LAST_LOOK_MS = 500;
const HOPE_CHECK_MS = 500;

export interface Conditions extends Partial<PortCondition> {
  /** A prompt that this reader has been shown does not end the wait. */
  reader?: string;
  signal?: AbortSignal;
  waitMs?: number;
  output?: { pattern: Pattern; from: number; echo?: string };
  /** A launcher may exit once its server is on the way. After a success, the wait lasts as long as a leftover does. */
  throughLeftovers?: boolean;
  /** Asked now and then. It says why the condition will not come to hold, if that is so, and never rejects. */
  whyHopeless?(): Promise<string | undefined>;
  /** Input is on its way, and the wait is for the program's response to it. */
  input?: { sent: Promise<unknown>; response(): Waited | undefined };
}

export interface Waited {
  /** Only if there was an `until…` condition. */
  met?: boolean;
  /** Only if the wait has just looked. */
  prompt?: Prompt;
  /** Only if the wait ended with nothing else to tell. */
  activity?: string;
  /** It has finished for now, and shows no prompt. */
  idle?: boolean;
  /** The wait was for a response to input. */
  afterInput?: boolean;
  note?: string;
}

type Finish = (waited?: Waited) => void;

/** Waits for the end, a condition, a prompt or the deadline, whichever comes first. It never rejects. */
export function waitFor(execution: Execution, conditions: Conditions): Promise<Waited> {
  const { signal, waitMs } = conditions;
  const port =
    conditions.port === undefined ? undefined : new PortWait(execution, { ...conditions, port: conditions.port });
  const matches = watchText(execution.output, conditions);

  return new Promise((resolve) => {
    const cleanups: Unsubscribe[] = [];
    const finish: Finish = (waited) => {
      // The output so far may hold the text, so its search comes first. An abort ends that search too.
      if (text?.pending) return void text.pending.then(() => finish(waited));
      for (const cleanup of cleanups.splice(0)) cleanup();
      const obstacle = !waited?.met && !execution.ended && port?.obstacle;
      resolve({ ...unmet(conditions), ...(obstacle && { note: obstacle }), ...waited });
    };
    const looked = (matched: boolean): void => {
      if (matched) finish({ met: true });
      else if (!execution.ended) return;
      else if (!conditions.throughLeftovers || !succeeded(execution.outcome)) finish();
      else if (execution.isOver) void lastLook(port).then(finish);
    };

    const text = matches && new TextWait(execution, matches, looked, signal);
    const lookAtLog = (): void => (text ? text.look() : looked(false));

    cleanups.push(execution.watch(lookAtLog));
    if (signal) cleanups.push(onAbort(signal, finish));
    if (waitMs !== undefined) cleanups.push(atDeadline(execution, waitMs, port, finish));
    if (port !== undefined) cleanups.push(probePort(port, finish));
    if (execution.takesInput) cleanups.push(probePrompt(execution, conditions, finish));
    if (conditions.whyHopeless) cleanups.push(probeHope(conditions.whyHopeless, finish));
    const mayIdle = execution.output.emulator && !conditions.input && !hasCondition(conditions);
    if (mayIdle && execution.takesInput) cleanups.push(probeIdleness(execution, conditions, finish));
    lookAtLog();
  });
}

/** What a wait gives for a program that has ended, and left only its output. */
export async function lookOnce(output: JobOutput, conditions: Conditions): Promise<Waited> {
  const matches = watchText(output, conditions);
  return matches && (await inSlices(matches(), "wait", conditions.signal)) ? { met: true } : unmet(conditions);
}

function hasCondition({ output, port }: Conditions): boolean {
  return output !== undefined || port !== undefined;
}

function unmet(conditions: Conditions): Waited {
  return hasCondition(conditions) ? { met: false } : {};
}

function watchText(output: JobOutput, { output: text }: Conditions): (() => Steps<boolean>) | undefined {
  return text && output.watch(text.pattern, text.from, text.echo);
}

function atDeadline(execution: Execution, waitMs: number, port: PortWait | undefined, finish: Finish): Unsubscribe {
  const windowMs = Math.min(waitMs, ACTIVITY_WINDOW_MS);
  let cancel = after(waitMs - windowMs, () => {
    const look = watchActivity(execution);
    cancel = after(windowMs, async () => {
      finish((await lastLook(port)) ?? { activity: (await look())?.text });
    });
  });
  return () => cancel();
}

/** Even the shortest wait for a port gets one look at it. */
async function lastLook(port: PortWait | undefined): Promise<Waited | undefined> {
  return port && Promise.race([port.look(), delay(LAST_LOOK_MS, undefined, { ref: false })]);
}

/** A watcher or a server on a terminal takes keys and never prompts, so a wait for its end would only run out. */
function probeIdleness(execution: Execution, { reader = "" }: Conditions, finish: Finish): Unsubscribe {
  const timer = setInterval(async () => {
    const { activity: before, quietMs, promptsShown, child } = execution;
    if (quietMs < IDLE_QUIET_MS || promptsShown.get(reader) === before || child.inputWait() !== "watching") return;
    const activity = await watchActivity(execution)();
    if (activity?.kind !== "serving" || execution.activity !== before) return;
    finish({
      idle: true,
      activity: activity.text,
      note: "It is idle and watches its input: send keys, or poll for more.",
    });
  }, IDLE_QUIET_MS / 3);
  return () => clearInterval(timer);
}

function probeHope(whyHopeless: () => Promise<string | undefined>, finish: Finish): Unsubscribe {
  const timer = setInterval(() => whyHopeless().then((note) => note && finish({ note })), HOPE_CHECK_MS);
  return () => clearInterval(timer);
}

function probePort(port: PortWait, finish: Finish): Unsubscribe {
  const probes = backoff(async () => {
    const found = !port.looking && (await port.look());
    if (found) finish(found);
  });
  return () => {
    probes.stop();
    port.stop();
  };
}

function probePrompt(execution: Execution, conditions: Conditions, finish: Finish): Unsubscribe {
  const { reader = "", input } = conditions;
  const waitsForMore = hasCondition(conditions);
  let sending = input !== undefined;
  let standing: { activity: number; since: number } | undefined;

  const probes = backoff(() => {
    if (!execution.takesInput || sending) return;
    if (input && !waitsForMore) {
      const response = input.response();
      return response && finish(response);
    }
    if (execution.promptsShown.get(reader) === execution.activity) return;

    const prompt = execution.prompt();
    const { activity } = execution;
    if (prompt === "no") standing = undefined;
    else if (standing?.activity !== activity) standing = { activity, since: performance.now() };
    if (standing && (!waitsForMore || performance.now() - standing.since >= PROMPT_STANDS_MS)) finish({ prompt });
  });
  void input?.sent.then(() => {
    sending = false;
    probes.reset();
  });
  const unwatch = execution.watch(() => probes.reset());
  return () => {
    unwatch();
    probes.stop();
  };
}

function succeeded(outcome: Outcome | undefined): boolean {
  return outcome?.status === "completed" && outcome.exitCode === 0;
}

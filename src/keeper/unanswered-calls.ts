// A call moves poll positions and consumes events before its answer arrives. If the keeper goes in between, the call
// is sent to the next one, which must first undo that. So the holder has those steps until the answer's receipt.
import { rewind } from "../jobs/answer.js";
import type { CallStep } from "../jobs/requester.js";
import { type Call, keeperOf } from "../operations/call.js";
import type { Holder } from "../process/backend.js";
import { HeldValues } from "../process/held-values.js";
import type { IncomingCall } from "../protocol/peer.js";

/** A call whose answer had arrived never comes again. */
const KEPT_MS = 10 * 60_000;

export class UnansweredCalls {
  readonly #held: HeldValues<CallStep[]>;
  readonly #inherited: Map<string, CallStep[]>;

  constructor(holder: Holder | undefined) {
    this.#held = new HeldValues(holder, "call");
    this.#inherited = this.#held.recover();
    setTimeout(() => {
      for (const callId of this.#inherited.keys()) this.#held.forget(callId);
      this.#inherited.clear();
    }, KEPT_MS).unref();
  }

  /** Undoes what an earlier keeper did for this call, and has its further steps held. */
  follow(call: Call, { unlessReceived, onceReceived }: IncomingCall): void {
    const { callId } = call;
    if (callId === undefined) return;
    const steps = this.#inherited.get(callId) ?? [];
    const forget = (): void => this.#held.forget(callId);
    const forgetInTheEnd = (): void => {
      unlessReceived(forget);
      onceReceived(forget);
    };
    if (this.#inherited.delete(callId)) forgetInTheEnd();
    for (const step of steps) undo(step, call);
    call.steps = steps;
    call.noteStep = (step) => {
      steps.push(step);
      this.#held.keep(callId, steps);
      forgetInTheEnd();
    };
  }
}

function undo(step: CallStep, call: Call): void {
  if (step.type === "told") keeperOf(call).events.untell(step.ending);
  if (step.type !== "read") return;
  const job = call.runtime.jobs.lookUp(call.scope, step.jobId);
  if (job) rewind(job, call.reader, step.position);
}

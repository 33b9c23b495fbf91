import type { ExecutionOptions } from "../engine/execution.js";
import type { Environment } from "../process/backend.js";
import { joinNotes } from "../protocol/text.js";

/** Lets one job's tools ask for a worker as they start. */
export interface WarmOffer {
  /** The job's environment, with what makes them ask. */
  env: Environment;
  /** Ends the offer, and says which tools were served warm, and why others were not. */
  withdraw(): string | undefined;
}

/** The workers that a keeper holds. */
export interface WarmExtension {
  offer(env: Environment, handlers: readonly string[]): WarmOffer;
  close(): Promise<void>;
}

type Finalize = ExecutionOptions["finalize"];

/** Withdraws the offer as its job ends. What `tell` makes of its note becomes part of the outcome. */
export function withdrawing(
  offer: WarmOffer,
  tell: (note: string) => string | undefined,
  finalize: Finalize,
): Finalize {
  return async (...end) => {
    const note = offer.withdraw();
    const finalized = await finalize?.(...end);
    return { ...finalized, remark: joinNotes(finalized?.remark, note && tell(note)) };
  };
}

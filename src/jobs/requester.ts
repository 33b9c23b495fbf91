import type { HawserError } from "../protocol/errors.js";
import type { ValueOf } from "../protocol/parameters.js";

/** Who makes a call, as far as jobs care. */
export interface Requester {
  scope: string;
  /** Poll positions, named shells and announcements belong to a reader within the scope. */
  reader: string;
  /** The most bytes of output in one result. */
  budget: number;
  /** How output over the budget is shown. */
  view: ValueOf<"view">;
  signal: AbortSignal;
  /** Runs `undo` if the answer never arrives. */
  unlessReceived(undo: (reason: HawserError) => void): void;
}

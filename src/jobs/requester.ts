import type { HawserError } from "../protocol/errors.js";
import type { ValueOf } from "../protocol/parameters.js";
import type { Ending } from "../store/ending-table.js";

/** What another keeper must know of a call that is sent again: where it read or waited from, and whose end it tells. */
export type CallStep = { type: "read" | "waited"; jobId: string; position: number } | { type: "told"; ending: Ending };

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
  /** Those that were noted so far, under earlier keepers too. */
  steps?: readonly CallStep[];
  /** Call it before the step is taken. */
  noteStep?(step: CallStep): void;
}

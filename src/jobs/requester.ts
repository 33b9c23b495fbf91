import type { HawserError } from "../protocol/errors.js";

/** Who makes a call, as far as jobs care. */
export interface Requester {
  scope: string;
  /** Poll positions, named shells and announcements belong to a reader within the scope. */
  reader: string;
  /** The most bytes of output in one result. */
  budget: number;
  signal: AbortSignal;
  /** Runs `undo` if the answer never arrives. */
  unlessReceived(undo: (reason: HawserError) => void): void;
}

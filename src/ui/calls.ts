// What the page and its server say to each other.
import type { OperationName } from "../protocol/operations.js";
import type { OverviewUpdate } from "../protocol/view.js";

/** All that the page may ask of the keeper. It can launch nothing new. */
export const PAGE_OPERATIONS = [
  "show",
  "inspect",
  "lines",
  "search",
  "digest",
  "members",
  "feed",
  "submit-secret",
  "kill",
  "kill-all",
  "restart",
] as const satisfies OperationName[];

export type PageOperation = (typeof PAGE_OPERATIONS)[number];

export interface Failure {
  code: string;
  message: string;
}

/** A line of the stream at `/api/overview`. One that is `away` is its last. */
export type StreamLine = OverviewUpdate | { kind: "away"; failure: Failure };

import type { Computers } from "../computers/computers.js";
import type { Mirror } from "../computers/mirror.js";
import type { Registry } from "../jobs/registry.js";
import type { Requester } from "../jobs/requester.js";
import type { Shells } from "../jobs/shells.js";
import type { Taker } from "../jobs/streaming.js";
import type { Backend } from "../process/backend.js";
import type { Params } from "../protocol/operations.js";
import type { Origin } from "../protocol/results.js";
import type { Session } from "./session.js";

/** What the handlers of one keeper share. */
export interface Services {
  readonly stateDir: string;
  readonly generation: string;
  readonly ephemeral: boolean;
  readonly backend: Backend;
  readonly registry: Registry;
  readonly shells: Shells;
  readonly computers: Computers;
  readonly mirror: Mirror;
  /** Throws unless this keeper may start a job for that session now. */
  admitLaunch(session: Session): void;
  refuseIfLeaving(): void;
}

/** One call of an operation, as its handler sees it. */
export interface Call extends Requester, Taker {
  keeper: Services;
  session: Session;
  origin: Origin;
  /** The launch is another keeper's, which has named the job and may disown it until it starts. */
  relayed?: { jobId: string; checkOwned(): void };
}

export interface LaunchParams extends Params<"exec"> {
  /** The caller wraps the program: it feeds stdin, and takes the live bytes. */
  wrapped?: boolean;
  warm?: string;
  fingerprint?: string;
}

// How the `warm` setting reaches a tool, however it is started. A job's `NODE_OPTIONS` names a preload. In a process that
// is about to run one of the tools, the preload asks the keeper for a worker, and then relays that worker's streams and
// exit. If it gets none, the tool runs where it is. So nothing reads the command, and the job stays an ordinary one.

import type { Rights } from "../../keeper/rights.js";
import type { Environment, Exit, StreamName } from "../../process/backend.js";

/** Holds `TICKET:DIRECTORY`: which job asks, and where the socket is. */
export const TICKET_VARIABLE = "HAWSER_WARM";

/** As for any other error of Hawser's own. */
export const WORKER_FAILED = 125;

/** A process that is about to run a tool. */
export interface ToolProcess {
  type: "call";
  ticket: string;
  /** The whole of its `process.argv`. */
  argv: string[];
  /** Its `process.versions`. */
  versions: Record<string, string | undefined>;
  nodeFlags: string[];
  cwd: string;
  env: Environment;
  umask: number;
  streams: "merged" | "separate";
  /** It has a terminal, or a message channel to its parent. */
  attached: boolean;
  rights: Required<Rights>;
}

/** Input without `data` is its end. */
export type FromTool = ToolProcess | { type: "input"; data?: Buffer };

export type ToTool =
  /** A worker has the command. If the connection ends without this, none has. */
  | { type: "accepted" }
  | { type: "output"; stream: StreamName; data: Buffer }
  /** Asks for one more piece of input. */
  | { type: "read" }
  | { type: "exit"; exit: Exit };

// What a keeper and its holder say to each other. A holder outlives upgrades, so these only ever gain fields.
import type { Exit } from "./backend.js";

/** The last argument of a keeper that has a holder. Its stdin is then the socket to it. */
export const HELD_FLAG = "--held";

/** The exit code with which a keeper asks for its successor. With 0 it has left for good. */
export const REPLACE_ME = 75;

export type ToHolder =
  /** With a descriptor. With `pid`, the holder also keeps that process's exit, should it fall to the holder. */
  | { type: "hold"; name: string; pid?: number }
  | { type: "drop"; name: string }
  /** This keeper has answered a call. */
  | { type: "served" }
  | { type: "successor"; argv: string[] }
  | { type: "read"; path: string; length: number; position: string };

export type FromHolder =
  /** With a descriptor, for each that is held, to a keeper that starts. Then `ready`. */
  | { type: "held"; name: string; exit?: Exit }
  | { type: "ready" }
  | { type: "exited"; name: string; exit: Exit }
  | { type: "read"; latin1?: string };

import type { ExitReason } from "./results.js";

/** How a job ended. It is recorded once and never replaced. */
export type Outcome = { endedAt: number; detail?: string } & (
  | { status: "completed"; exitReason: "exit"; exitCode: number }
  | { status: "failed"; exitReason: Exclude<ExitReason, "exit">; exitCode?: number; signal?: string }
  | { status: "unknown" }
);

// A job's state machine. `step` is the only writer of a job's state: it is pure, and names the effects that follow.
// docs/architecture.md has the diagram. A change that does not apply to the phase leaves the state as it is, which is
// why an outcome is recorded once.
import { KIB } from "../protocol/limits.js";
import type { Outcome } from "../protocol/outcome.js";
import type { StoredJob } from "../store/stored-job.js";

export type Phase =
  | { name: "queued"; reason: string; blocked: boolean }
  | { name: "starting" }
  | { name: "running" }
  | { name: "finalizing" }
  /** It may have leftovers. */
  | { name: "ended"; outcome: Outcome }
  /** No process is left, so its size is final and retention may delete it. */
  | { name: "released"; outcome: Outcome; storedBytes: number }
  | { name: "removed"; outcome: Outcome; storedBytes: number };

/**
 * - `awaited`: the call that started it will tell its outcome.
 * - `handed-back`: a call has left it running, so its ending is an event.
 * - `abandoned`: its id has reached nobody.
 */
export type Ownership = "awaited" | "handed-back" | "abandoned";

/** The part of a record that is neither phase nor ownership. */
export type JobFacts = Readonly<Omit<StoredJob, "state" | "handedBack" | "storedBytes">>;

export interface Lifecycle {
  readonly facts: JobFacts;
  readonly phase: Phase;
  readonly ownership: Ownership;
  /** The calls that will tell, or have told, a caller its id. */
  readonly claims: number;
}

export type Change =
  | { type: "recorded" | "restored" }
  | { type: "queued"; reason: string; blocked: boolean }
  | { type: "placed" | "exited" | "removed" }
  | { type: "started"; facts: Partial<JobFacts> }
  /** With `logBytes`, it has no leftovers. */
  | { type: "ended"; outcome: Outcome; facts?: Partial<JobFacts>; logBytes?: number }
  | { type: "emptied"; logBytes: number }
  | { type: "claimed" | "handed-back" | "refused" }
  /** The answer that handed it back did not arrive. */
  | { type: "answer-lost"; callerGone: boolean }
  | { type: "read"; reader: string; position: number }
  | { type: "amended"; facts: Partial<JobFacts>; urgent?: boolean };

export type StoreEffect = "mirror" | "save" | "save-with-ending" | "save-soon" | "delete";

export type Effect = StoreEffect | "hold" | "release" | { kill: string };

export interface Step {
  state: Lifecycle;
  effects: Effect[];
}

/** The last part of a log that goes to a mirror. */
export const MIRRORED_BYTES = 256 * KIB;
/** What a job costs on disk beside its text: a file's block and a row. */
const OVERHEAD_BYTES = 4 * KIB;

export function step(state: Lifecycle, change: Change): Step {
  const { facts, phase, ownership, claims } = state;
  const unchanged = { state, effects: [] };
  const to = (changes: Partial<Lifecycle>, ...effects: Effect[]): Step => ({
    state: { ...state, ...changes },
    effects,
  });
  if (phase.name === "removed") return unchanged;
  const unstarted = phase.name === "queued" || phase.name === "starting";
  const ended = "outcome" in phase;

  switch (change.type) {
    case "recorded":
    case "restored":
      return to({}, "hold");
    case "queued":
      return unstarted ? to({ phase: { name: "queued", reason: change.reason, blocked: change.blocked } }) : unchanged;
    case "placed":
      return phase.name === "queued" ? to({ phase: { name: "starting" } }) : unchanged;
    case "started":
      return unstarted ? to({ phase: { name: "running" }, facts: { ...facts, ...change.facts } }, "save") : unchanged;
    case "exited":
      return phase.name === "running" ? to({ phase: { name: "finalizing" } }) : unchanged;
    case "ended": {
      if (ended) return unchanged;
      const { outcome, logBytes } = change;
      const known = { ...facts, ...change.facts };
      // The mirror comes first, so that no crash leaves an outcome without its entry.
      const storing: Effect[] = ["mirror", ownership === "handed-back" ? "save-with-ending" : "save"];
      return logBytes === undefined
        ? to({ facts: known, phase: { name: "ended", outcome } }, ...storing)
        : to({ facts: known, phase: released(known, outcome, logBytes) }, "release", ...storing);
    }
    case "emptied":
      if (phase.name !== "ended") return unchanged;
      return to({ phase: released(facts, phase.outcome, change.logBytes) }, "release", "save");
    case "removed":
      return phase.name === "released" ? to({ phase: { ...phase, name: "removed" } }, "delete") : unchanged;

    case "claimed":
      return to({ claims: claims + 1 });
    case "handed-back":
      return ended || ownership === "handed-back" ? unchanged : to({ ownership: "handed-back" }, "save");
    case "refused":
      return ended ? unchanged : to({ ownership: "awaited" });
    case "answer-lost": {
      // Only a key or a name lets a caller who has gone find the job again.
      const findable = claims > 1 || (change.callerGone && (facts.key ?? facts.name) !== undefined);
      if (findable || ended) return to({ claims: claims - 1 });
      const why = change.callerGone ? "its caller disappeared" : "its call was aborted";
      return to({ claims: 0, ownership: "abandoned" }, { kill: `It was killed, because ${why}.` });
    }

    case "read":
      if ((facts.positions[change.reader] ?? 0) === change.position) return unchanged;
      return to(
        { facts: { ...facts, positions: { ...facts.positions, [change.reader]: change.position } } },
        "save-soon",
      );
    case "amended":
      return to({ facts: { ...facts, ...change.facts } }, change.urgent ? "save" : "save-soon");
  }
}

function released({ command, mirror }: JobFacts, outcome: Outcome, logBytes: number): Phase {
  const mirrored = mirror === "state" ? Math.min(logBytes, MIRRORED_BYTES) : 0;
  return { name: "released", outcome, storedBytes: logBytes + mirrored + Buffer.byteLength(command) + OVERHEAD_BYTES };
}

/** The state that a stored record stands for. */
export function fromRecord({ state, handedBack, storedBytes, ...facts }: StoredJob): Lifecycle {
  return { facts, phase: phaseOf(state, storedBytes), ownership: handedBack ? "handed-back" : "awaited", claims: 0 };
}

export function toRecord({ facts, phase, ownership }: Lifecycle): StoredJob {
  const storedBytes = "storedBytes" in phase ? phase.storedBytes : undefined;
  return { ...facts, state: statusOf(phase), handedBack: ownership === "handed-back" || undefined, storedBytes };
}

/** A phase as callers and the store see it. */
export function statusOf(phase: Phase): StoredJob["state"] {
  if ("outcome" in phase) return phase.outcome;
  return { status: phase.name === "queued" || phase.name === "starting" ? "starting" : "running" };
}

function phaseOf(state: StoredJob["state"], storedBytes: number | undefined): Phase {
  if (!("endedAt" in state)) return { name: state.status };
  return storedBytes === undefined
    ? { name: "ended", outcome: state }
    : { name: "released", outcome: state, storedBytes };
}

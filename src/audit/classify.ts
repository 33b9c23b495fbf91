import {
  type Attempt,
  type Blocker,
  type Classification,
  type ClassifiedBlocker,
  type Evidence,
  hasEvidence,
  type StepResult,
} from "./records.js";

export interface ClassificationInput {
  attempts: Attempt[];
  steps: StepResult[];
  blockers: readonly Blocker[];
}

/** Holds the attempts against the known blockers. Any other field of the input is kept. */
export function classifySpawns<Input extends ClassificationInput>(
  input: Input,
): Omit<Input, keyof Classification> & Classification {
  const { attempts, steps } = input;
  const blockers = input.blockers.map((blocker) => classify(blocker, attempts, steps));
  const excused = new Set(blockers.flatMap(({ matchedAttempts }) => matchedAttempts));
  const unexpectedAttempts = attempts.filter((attempt) => !excused.has(attempt));
  const staleBlockers = blockers.filter(({ status }) => status === "stale");
  const failedSteps = steps.filter(({ status }) => status === "failed" || status === "timeout");
  const ok = unexpectedAttempts.length + staleBlockers.length + failedSteps.length === 0;
  return { ...input, ok, blockers, unexpectedAttempts, staleBlockers, failedSteps };
}

function classify(blocker: Blocker, attempts: Attempt[], steps: StepResult[]): ClassifiedBlocker {
  const place = steps.findIndex(({ name }) => name === blocker.step);
  const step = steps[place];
  const inReach = new Set<string | null>(step ? steps.slice(place).map(({ name }) => name) : []);
  const matchedAttempts = hasEvidence(blocker, "spawn")
    ? attempts.filter((attempt) => inReach.has(attempt.step) && matches(blocker, attempt))
    : [];

  const { failure } = blocker;
  const hasFailed = failure && [step?.stdout, step?.stderr].some((output) => output?.includes(failure));
  const reproducedBy: Evidence[] = [];
  if (matchedAttempts.length > 0) reproducedBy.push("spawn");
  if (hasFailed && hasEvidence(blocker, "failure")) reproducedBy.push("failure");

  const unproven = step && step.status !== "skipped" ? "stale" : "not-exercised";
  return { ...blocker, status: reproducedBy.length > 0 ? "reproduced" : unproven, reproducedBy, matchedAttempts };
}

function matches({ match: { stack = [], argv = [] } = {} }: Blocker, attempt: Attempt): boolean {
  const allIn = (wanted: string[], texts: string[]) =>
    wanted.every((part) => texts.some((text) => text.includes(part)));
  return stack.length + argv.length > 0 && allIn(stack, attempt.stack) && allIn(argv, attempt.argv);
}

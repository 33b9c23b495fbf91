import { isDeepStrictEqual } from "node:util";
import { HawserError } from "../../protocol/errors.js";
import { type CaptureSource, type Recording, readCapture } from "../file.js";
import { describeExit } from "../format.js";
import { createTokenizer, normalizeText } from "../normalize.js";
import { actionOf, describeStep, HIDDEN_INPUT, type Scenario, type Step, watchedPaths } from "../scenario.js";
import { type Difference, placeOf, valueDifference } from "./difference.js";
import { compareFiles } from "./files.js";
import { type Line, sameLine } from "./lines.js";
import type { Findings, Side } from "./side.js";
import { compareTerminal } from "./terminal.js";

export type Verdict = "unchanged" | "changed" | "unknown";
export type Dimension = "terminal" | "interactions" | "exit" | "files" | "processes";

export interface DimensionResult {
  verdict: Verdict;
  /** What was truncated or could not be verified. */
  reason?: string;
  differences: Difference[];
}

export interface Comparison {
  verdict: Verdict;
  /** Those that the scenario did not ask for are left out. */
  dimensions: Partial<Record<Dimension, DimensionResult>>;
  firstDivergence?: Omit<Difference, "rows"> & { dimension: Dimension };
  /** The verdicts and the differences, for people. */
  diff: string;
}

interface Check {
  isAskedFor?(scenario: Scenario): boolean;
  run(a: Side, b: Side): Findings;
}

const CHECKS: Record<Dimension, Check> = {
  terminal: { run: compareTerminal },
  interactions: { run: compareInteractions, isAskedFor: (scenario) => scenario.steps.length > 0 },
  exit: { run: compareExit },
  files: { run: compareFiles, isAskedFor: (scenario) => watchedPaths(scenario).length > 0 },
  processes: { run: compareLeftovers },
};

const DIFFERENCES_SHOWN = 20;

/** Whether two runs behaved the same. Throws `invalid_params` if their scenarios make them incomparable. */
export function compare(a: CaptureSource, b: CaptureSource): Comparison {
  return compareRecordings(readCapture(a), readCapture(b));
}

export function compareRecordings(first: Recording, second: Recording): Comparison {
  refuseIncomparable(first.scenario, second.scenario);
  const [a, b] = [sideOf("A", first), sideOf("B", second)];
  const failures = [a, b].flatMap(({ name, failure }) => (failure ? [`${name} is partial (${failure.code})`] : []));

  const results: [Dimension, DimensionResult][] = [];
  for (const [dimension, { run, isAskedFor = () => true }] of Object.entries(CHECKS) as [Dimension, Check][]) {
    if (!isAskedFor(a.scenario) && !isAskedFor(b.scenario)) continue;
    const { differences, doubts } = run(a, b);
    const reason = [...failures, ...doubts].join("; ");
    const verdict = differences.length > 0 ? "changed" : reason ? "unknown" : "unchanged";
    results.push([dimension, { verdict, ...(reason && { reason }), differences }]);
  }

  const found = (verdict: Verdict): boolean => results.some(([, result]) => result.verdict === verdict);
  const verdict = (["changed", "unknown"] as const).find(found) ?? "unchanged";
  const [firstDivergence] = results.flatMap(([dimension, { differences }]) =>
    differences.slice(0, 1).map(({ rows: _, ...place }) => ({ dimension, ...place })),
  );
  return {
    verdict,
    dimensions: Object.fromEntries(results),
    ...(firstDivergence && { firstDivergence }),
    diff: describe(verdict, results),
  };
}

function sideOf(name: Side["name"], recording: Recording): Side {
  return {
    ...recording,
    name,
    tokenize: createTokenizer(recording.identifiers, recording.scenario.normalize.patterns),
  };
}

function refuseIncomparable(a: Scenario, b: Scenario): void {
  const refuse = (field: string, ours: unknown, theirs: unknown): never => {
    const [first, second] = [ours, theirs].map((value) => JSON.stringify(value) ?? "nothing");
    throw new HawserError(
      "invalid_params",
      `These captures cannot be compared, because their scenarios differ in ${field}: ${first} against ${second}. Record both with the same ${field}.`,
      { details: { field } },
    );
  };
  if (!isDeepStrictEqual(a.terminal, b.terminal)) refuse("terminal", a.terminal, b.terminal);
  for (const key of ["pids", "ports", "paths", "patterns"] as const) {
    if (!isDeepStrictEqual(a.normalize[key], b.normalize[key]))
      refuse(`normalize.${key}`, a.normalize[key], b.normalize[key]);
  }
  for (let index = 0; index < Math.max(a.steps.length, b.steps.length); index++) {
    if (!sameStep(a.steps[index], b.steps[index])) refuse(`steps[${index}]`, a.steps[index], b.steps[index]);
  }
}

/** Hidden input agrees with any input: whether a prompt hides it is the program's doing. */
function sameStep(a: Step | undefined, b: Step | undefined): boolean {
  if (!a || !b) return false;
  const action = actionOf(a);
  if (action !== actionOf(b) || a.atMs !== b.atMs || a.waitFor !== b.waitFor) return false;
  return isDeepStrictEqual(a[action], b[action]) || [a[action], b[action]].flat().includes(HIDDEN_INPUT);
}

function compareInteractions(a: Side, b: Side): Findings {
  if (a.failure || b.failure) return { differences: [], doubts: [] };
  const differences = a.scenario.steps.flatMap((step, index) =>
    valueDifference(
      `step ${index + 1}, ${describeStep(step)}`,
      a.interactions[index]?.outcome,
      b.interactions[index]?.outcome,
    ),
  );
  return { differences, doubts: [] };
}

function compareExit({ exit: a }: Side, { exit: b }: Side): Findings {
  const bothEnded = a && b && a.reason !== "stopped" && b.reason !== "stopped";
  return {
    differences: bothEnded ? valueDifference("how it ended", describeExit(a), describeExit(b)) : [],
    doubts: [],
  };
}

/** Which short-lived processes a sample catches is luck, so only those that outlive the program count. */
function compareLeftovers(a: Side, b: Side): Findings {
  const doubts = [a, b].flatMap(({ name, cleanup: { processTree } }) =>
    processTree.status === "unverified" ? [`${name}: ${processTree.reason}`] : [],
  );
  if (a.failure || b.failure || doubts.length > 0) return { differences: [], doubts };
  const leftovers = ({ processes, tokenize }: Side): Line[] =>
    processes.filter(({ leftover }) => leftover).map(({ command }) => ({ text: command, tokenize }));
  const show = ({ text, tokenize }: Line): string => normalizeText(text, tokenize);
  const onlyInB = leftovers(b);
  const onlyInA = leftovers(a).filter((ours) => {
    const partner = onlyInB.findIndex((theirs) => sameLine(ours, theirs));
    if (partner >= 0) onlyInB.splice(partner, 1);
    return partner < 0;
  });
  const differences = [
    ...onlyInA.flatMap((line) => valueDifference("leftover process", show(line), undefined)),
    ...onlyInB.flatMap((line) => valueDifference("leftover process", undefined, show(line))),
  ];
  return { differences, doubts };
}

function describe(verdict: Verdict, results: [Dimension, DimensionResult][]): string {
  const verdicts = results.map(
    ([dimension, result]) => `  ${dimension.padEnd(13)}${result.verdict}${result.reason ? `: ${result.reason}` : ""}`,
  );
  const sections = results.flatMap(([dimension, { differences }]) => [
    ...differences
      .slice(0, DIFFERENCES_SHOWN)
      .map((difference) =>
        [`@@ ${dimension}: ${placeOf(difference)}`, ...difference.rows.map(({ mark, text }) => `${mark} ${text}`)].join(
          "\n",
        ),
      ),
    ...(differences.length > DIFFERENCES_SHOWN
      ? [`… and ${differences.length - DIFFERENCES_SHOWN} more in ${dimension}`]
      : []),
  ]);
  return [[verdict, ...verdicts].join("\n"), ...sections].join("\n\n");
}

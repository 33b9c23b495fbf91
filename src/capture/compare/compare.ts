import { isDeepStrictEqual } from "node:util";
import { HawserError } from "../../protocol/errors.js";
import { parseValue } from "../../settings/documents.js";
import { type CaptureSource, readCapture } from "../file.js";
import type { Recording } from "../format.js";
import { describeExit } from "../format.js";
import { maskedKinds, normalizeText } from "../normalize.js";
import { PRESET_NAMES, type PresetName } from "../presets.js";
import {
  actionOf,
  describeStep,
  HIDDEN_INPUT,
  presetsSchema,
  type Scenario,
  type Step,
  watchedPaths,
} from "../scenario.js";
import {
  type Comparison,
  type Dimension,
  type DimensionResult,
  describeComparison,
  type Verdict,
} from "./comparison.js";
import { valueDifference } from "./difference.js";
import { compareFiles } from "./files.js";
import { type Line, sameLine } from "./lines.js";
import { type Findings, leftoversOf, maskedDoubt, type Side, sideOf } from "./side.js";
import { compareTerminal } from "./terminal.js";

export interface CompareOptions {
  /** Applied to both, on top of those that either scenario has. */
  presets?: readonly PresetName[];
}

type Results = [Dimension, DimensionResult][];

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

const FILES_NOT_WATCHED = "Files were not watched. To compare them, record with watch or a fixture.";

/** Whether two runs behaved the same. Throws `invalid_params` if their scenarios make them incomparable. */
export function compare(a: CaptureSource, b: CaptureSource, options?: CompareOptions): Comparison {
  return compareRecordings(readCapture(a), readCapture(b), options);
}

export function compareRecordings(first: Recording, second: Recording, options: CompareOptions = {}): Comparison {
  refuseIncomparable(first.scenario, second.scenario);
  const asked = parseValue(presetsSchema, options.presets ?? [], "presets");
  const applied = [...asked, ...first.scenario.normalize.presets, ...second.scenario.normalize.presets];
  const checkWith = (more: readonly PresetName[]): Results => {
    const presets = PRESET_NAMES.filter((name) => applied.includes(name) || more.includes(name));
    return check(sideOf("A", first, presets), sideOf("B", second, presets));
  };
  const results = checkWith([]);
  const others = PRESET_NAMES.filter((name) => !applied.includes(name));
  const { suggestedPresets, advice } = suggest(others, results, checkWith);

  const dimensions: Comparison["dimensions"] = Object.fromEntries(results);
  const found = (verdict: Verdict): boolean => results.some(([, result]) => result.verdict === verdict);
  const [firstDivergence] = results.flatMap(([dimension, { differences }]) =>
    differences.slice(0, 1).map(({ rows: _, ...place }) => ({ dimension, ...place })),
  );
  const comparison = {
    verdict: (["changed", "unknown"] as const).find(found) ?? ("unchanged" as const),
    dimensions,
    ...(firstDivergence && { firstDivergence }),
    suggestedPresets,
    notes: [...(dimensions.files ? [] : [FILES_NOT_WATCHED]), ...(advice ? [advice] : [])],
  };
  return { ...comparison, diff: describeComparison(comparison) };
}

function check(a: Side, b: Side): Results {
  const failures = [a, b].flatMap(({ name, failure }) => (failure ? [`${name} is partial (${failure.code})`] : []));
  const results: Results = [];
  for (const [dimension, { run, isAskedFor = () => true }] of Object.entries(CHECKS) as [Dimension, Check][]) {
    if (!isAskedFor(a.scenario) && !isAskedFor(b.scenario)) continue;
    const { differences, doubts } = run(a, b);
    const reason = [...failures, ...doubts].join("; ");
    const verdict = differences.length > 0 ? "changed" : reason ? "unknown" : "unchanged";
    results.push([dimension, { verdict, ...(reason && { reason }), differences }]);
  }
  return results;
}

/** Tries all the presets, and then leaves out each one that makes no difference. */
function suggest(
  candidates: PresetName[],
  results: Results,
  checkWith: (presets: PresetName[]) => Results,
): { suggestedPresets: PresetName[]; advice?: string } {
  const now = amountOf(results);
  const least = now > 0 && candidates.length > 0 ? amountOf(checkWith(candidates)) : now;
  if (least >= now) return { suggestedPresets: [] };
  let needed = candidates;
  for (const candidate of candidates) {
    const without = needed.filter((name) => name !== candidate);
    if (without.length > 0 && amountOf(checkWith(without)) <= least) needed = without;
  }
  const outcome = least === 0 ? "these runs would be unchanged" : "fewer differences would be left";
  const advice = `With the presets [${needed.join(", ")}], ${outcome}. Give them in normalize.presets, or to compare.`;
  return { suggestedPresets: needed, advice };
}

/** How many rows differ, and how many dimensions are in doubt. */
function amountOf(results: Results): number {
  const rows = results.flatMap(([, { differences }]) => differences.flatMap((difference) => difference.rows));
  return rows.filter(({ mark }) => mark === "-" || mark === "+").length + results.filter(([, it]) => it.reason).length;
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
  const leftovers = (side: Side): Line[] => leftoversOf(side).map((text) => ({ text, tokenize: side.tokenize }));
  if ([a, b].flatMap(leftovers).some(({ text, tokenize }) => maskedKinds(text, tokenize).length > 0))
    doubts.push(maskedDoubt("a leftover's command"));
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

import type { PresetName } from "../presets.js";
import { type Difference, placeOf } from "./difference.js";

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
  /** With these too, fewer differences would be left, or none. */
  suggestedPresets: PresetName[];
  /** What a reader of the verdict should know, a sentence each. */
  notes: string[];
  /** The verdicts and the differences, for people. */
  diff: string;
}

const DIFFERENCES_SHOWN = 20;
const FILES_LISTED = 100;

/** A comparison for people: the verdicts, which files differ, and only then the differences themselves. */
export function describeComparison({ verdict, dimensions, notes }: Omit<Comparison, "diff">): string {
  const results = Object.entries(dimensions) as [Dimension, DimensionResult][];
  const verdicts = results.map(
    ([dimension, result]) => `  ${dimension.padEnd(13)}${result.verdict}${result.reason ? `: ${result.reason}` : ""}`,
  );
  const files = filesThatDiffer(dimensions.files?.differences ?? []).map(([path, how]) => `  ${path}: ${how}`);
  const summary = [
    `${files.length} ${files.length > 1 ? "files differ" : "file differs"}:`,
    ...cut(files, FILES_LISTED),
  ];
  const sections = results.flatMap(([dimension, { differences }]) => {
    const show = (difference: Difference): string =>
      [`@@ ${dimension}: ${placeOf(difference)}`, ...difference.rows.map(({ mark, text }) => `${mark} ${text}`)].join(
        "\n",
      );
    return cut(differences.map(show), DIFFERENCES_SHOWN, ` in ${dimension}`);
  });
  return [[verdict, ...verdicts].join("\n"), notes.join("\n"), files.length > 0 && summary.join("\n"), ...sections]
    .filter(Boolean)
    .join("\n\n");
}

/** Each path once, with how it differs in a few words. */
export function filesThatDiffer(differences: readonly Difference[]): [path: string, how: string][] {
  const byPath = new Map<string, string>();
  for (const { where, line, a = "untouched", b = "untouched" } of differences) {
    const how = line !== undefined ? `text, from line ${line}` : a.includes("SHA-256") ? "content" : `${a} → ${b}`;
    byPath.set(where, byPath.has(where) ? `${byPath.get(where)}; ${how}` : how);
  }
  return [...byPath];
}

function cut(items: string[], most: number, place = ""): string[] {
  return items.length > most ? [...items.slice(0, most), `… and ${items.length - most} more${place}`] : items;
}

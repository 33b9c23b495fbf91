import type { Recording } from "../format.js";
import { shortHashOf } from "../git-objects.js";
import { createTokenizer, placeholderTokenizer, type Tokenizer } from "../normalize.js";
import { PRESETS, type PresetName } from "../presets.js";
import type { Difference } from "./difference.js";

/** One of the two captures of a comparison. */
export interface Side extends Recording {
  name: "A" | "B";
  presets: PresetName[];
  tokenize: Tokenizer;
}

export interface Findings {
  differences: Difference[];
  /** Why finding no difference would prove nothing. */
  doubts: string[];
}

export function sideOf(name: Side["name"], recording: Recording, presets: PresetName[]): Side {
  const rules = { patterns: recording.scenario.normalize.patterns, presets };
  const { identifiers, files, baseline } = recording;
  // A short hash with only digits passes for a number, unless it is known to be one of the run's own.
  const hashes = presets.includes("hashes")
    ? files.created.flatMap(({ path, rawPath }) => shortHashOf(rawPath ?? path) ?? [])
    : [];
  const known = hashes.filter((hash) => /^\d+$/.test(hash)).map((hash) => [hash, PRESETS.hashes.placeholder]);
  const paths = { ...identifiers.paths, ...Object.fromEntries(known) };
  const tokenize = baseline ? placeholderTokenizer(rules) : createTokenizer({ ...identifiers, paths }, rules);
  return { ...recording, name, presets, tokenize };
}

/** The commands of the processes that outlived the program. */
export function leftoversOf({ processes }: Side): string[] {
  return processes.flatMap(({ leftover, command }) => (leftover ? command : []));
}

export function maskedDoubt(where: string): string {
  return `${where} holds a masked secret, which may have changed`;
}

// A port that the system picked differs in each run, and one that somebody picked is behaviour. The kernel does not tell
// which is which, so a port counts as the system's if it is in the system's range and nobody has written it down.
import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { MIB } from "../../protocol/limits.js";
import { LOWEST_EPHEMERAL_PORT, withoutColours } from "../normalize.js";
import type { Scenario } from "../scenario.js";
import { ephemeralPorts } from "./kernel.js";
import type { Snapshot } from "./snapshot.js";

const PORT_IN_CONTEXT =
  /(?:(?:localhost|\b127(?:\.\d{1,3}){3}|\b0\.0\.0\.0|\[::1?\]|::1?)(?::|['"], )|(?<![a-z])port['"]? ?[:=]? ?)(\d{4,5})(?!\w)/gi;
const ANY_NUMBER = /\b(\d{4,5})\b/g;
const NUMBER_IN_SOURCE = /(?:port|listen|bind|host|addr|:\/\/|\d\.\d+["']?[:,])[^\n]{0,80}?\b(\d{5})\b/gi;
const WORDS_TRIED_AS_FILES = 32;

/** The ports that a text calls by name: `localhost:41234`, `port 41234`. */
export function portsNamedIn(text: string): number[] {
  return numbersIn(withoutColours(text), PORT_IN_CONTEXT);
}

/** Of the ports that the run was seen to hold, and those that its texts name: a brief one is held between two samples. */
export function portsChosenBySystem(held: Iterable<number>, texts: string[], written: ReadonlySet<number>): number[] {
  const named = texts.flatMap(portsNamedIn).filter((port) => port >= LOWEST_EPHEMERAL_PORT);
  const candidates = [...new Set([...held, ...named])].filter((port) => !written.has(port));
  if (candidates.length === 0) return [];
  const [first, last] = ephemeralPorts();
  return candidates.filter((port) => port >= first && port <= last);
}

/** What may be a port in the scenario, in the files that its command names, and in the watched files before the run. */
export function portsWrittenIn(
  { argv, command, env, steps, base = "" }: Scenario,
  cwd: string,
  before: Snapshot,
): Set<number> {
  const words = (argv ?? command?.split(/[\s"';]+/) ?? []).slice(0, WORDS_TRIED_AS_FILES);
  const paths = words.filter((word) => /[./]/.test(word)).map((word) => word.replace(/^\$\{?SCENARIO_DIR\}?/, "."));
  const sources = [
    ...paths.flatMap((path) => [...new Set([resolve(cwd, path), resolve(base, path)])].map(readIfSmall)),
    ...Array.from(before.files.values(), ({ text = "" }) => text),
  ];
  return new Set([
    ...numbersIn(JSON.stringify([argv, command, env, steps]).replace(/\\./g, " "), ANY_NUMBER),
    ...sources.flatMap((source) => numbersIn(source, NUMBER_IN_SOURCE)),
  ]);
}

function numbersIn(text: string, pattern: RegExp): number[] {
  return Array.from(text.matchAll(pattern), (match) => Number(match[1]));
}

function readIfSmall(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size > 0 && stats.size <= MIB ? readFileSync(path, "latin1") : "";
  } catch {
    // Most words of a command are no path at all.
    return "";
  }
}

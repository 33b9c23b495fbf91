import { HawserError } from "../../protocol/errors.js";
import { formatBytes } from "../../protocol/limits.js";
import type { Redactor } from "../../secrets/redactor.js";
import { cleanText } from "../../text/clean.js";
import type { CapturedScreen, FileChanges, Frame, Identifiers, JournalEntry, Observation } from "../format.js";
import { createTokenizer, normalizePieces, type Token, type Tokenizer } from "../normalize.js";
import type { Scenario } from "../scenario.js";
import { presentChanges } from "./file-changes.js";
import { binaryDigest, decodeFrames, type RawFrame } from "./output.js";
import { portsChosenBySystem } from "./ports.js";
import type { Recorder } from "./recorder.js";

export interface Sources {
  scenario: Scenario;
  recorder: Recorder;
  cwd: string;
  paths: Identifiers["paths"];
  /** Those that somebody chose. */
  writtenPorts: ReadonlySet<number>;
  redactor: Redactor;
  /** Nothing if they could not be read. */
  changes: FileChanges | undefined;
  /** Told of what goes wrong. The rest is observed all the same. */
  fail(error: unknown): void;
}

/** Turns a sealed recording into what a capture holds. Only now are all of the run's pids and ports known. */
export async function observe({
  scenario,
  recorder,
  cwd,
  paths,
  writtenPorts,
  redactor,
  changes,
  fail,
}: Sources): Promise<Partial<Observation>> {
  const { output, sampler, display } = recorder;
  const streams = (["stdout", "stderr"] as const).map((name) => {
    const frames = output.frames.filter(({ stream }) => stream === name);
    const pieces = decodeFrames(frames);
    return { name, frames, pieces, text: pieces.join("") };
  });
  const processes = sampler.processes.map((sampled) => ({ ...sampled, command: redactor.text(sampled.command) }));

  // Not the files: a port that is only written there, as by a scaffolder, is a setting.
  const texts = [...streams.map(({ text }) => text), ...(display?.screens.at(-1)?.lines ?? [])];
  const { normalize } = scenario;
  const identifiers: Identifiers = {
    pids: normalize.pids ? sampler.pids() : [],
    ports: normalize.ports ? portsChosenBySystem(sampler.ports, texts, writtenPorts) : [],
    paths: normalize.paths ? paths : {},
  };

  let tokenize = createTokenizer(identifiers, normalize);
  let tokens = streams.map(({ text }) => tokenize(text));
  const { retainedBytes, truncated } = output.retention(0);
  const { outputBytes } = scenario.limits;
  const size = streams.reduce((sum, { text }, index) => sum + growth(text, tokens[index] ?? []), retainedBytes);
  // Truncated output fills the budget exactly, and one pid that happens to be in it must not turn that into an error.
  if (size > outputBytes * (truncated ? 2 : 1)) {
    const message = `Normalizing makes ${formatBytes(size)} of ${formatBytes(retainedBytes)} of output, which is over limits.outputBytes. Raise it, or use shorter replacements.`;
    fail(new HawserError("resource_constraint", message));
    tokenize = () => [];
    tokens = [];
  }

  const normalized = new Map<RawFrame, { raw: string; normalized: string } | undefined>();
  for (const [index, { frames, pieces }] of streams.entries()) {
    const results = normalizePieces(pieces, tokens[index] ?? []);
    for (const [at, frame] of frames.entries()) normalized.set(frame, results[at]);
  }
  const frames: Frame[] = [];
  const journal = recorder.journal.entries.flatMap((entry): JournalEntry[] => {
    const frame = entry.kind === "frame" ? output.frames[entry.index ?? 0] : undefined;
    if (!frame) return [entry];
    const { raw, normalized: data = "" } = normalized.get(frame) ?? {};
    if (!raw) return [];
    const sequence = frames.length;
    frames.push({
      sequence,
      atMs: frame.atMs,
      ...(!display && { stream: frame.stream }),
      data,
      ...(raw !== data && { rawData: raw }),
    });
    return [{ ...entry, index: sequence }];
  });

  const digests = streams.map(({ name, frames }) => [name, binaryDigest(frames)]);
  return {
    exit: recorder.exit,
    durationMs: recorder.durationMs,
    transcript: cleanText(frames.map(({ data }) => data).join("")),
    frames,
    screens: display?.screens.map((screen) => normalizeScreen(screen, tokenize)) ?? [],
    interactions: recorder.steps.interactions,
    processes,
    files: changes && (await presentChanges(changes, cwd, redactor, tokenize).catch((error) => void fail(error))),
    journal,
    retention: output.retention(frames.length),
    identifiers,
    binaryDigests: Object.fromEntries(digests.filter(([, digest]) => digest)),
    terminalMode: recorder.terminalMode,
  };
}

/** How many bytes longer the placeholders make a text. */
function growth(text: string, tokens: readonly Token[]): number {
  return tokens.reduce(
    (sum, { start, end, placeholder }) =>
      sum + Buffer.byteLength(placeholder) - Buffer.byteLength(text.slice(start, end)),
    0,
  );
}

function normalizeScreen(screen: CapturedScreen, tokenize: Tokenizer): CapturedScreen {
  const rows = screen.styled.map(
    (runs, y) => runs.map(({ text }) => text).join("") + (screen.wrapped.includes(y + 1) ? "" : "\n"),
  );
  return {
    ...screen,
    lines: normalizePieces(rows, tokenize(rows.join(""))).map(({ normalized }) => normalized.trimEnd()),
  };
}

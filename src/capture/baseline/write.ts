import { isDeepStrictEqual } from "node:util";
import { HawserError } from "../../protocol/errors.js";
import { yaml } from "../../settings/yaml.js";
import { compareRecordings } from "../compare/compare.js";
import { entriesOf, modeSet } from "../compare/files.js";
import { linesOf, steadyView } from "../compare/shown.js";
import { leftoversOf, type Side, sideOf } from "../compare/side.js";
import { modesLeftOn } from "../compare/terminal-state.js";
import { titleAndLinksOf } from "../compare/title-and-links.js";
import { type CaptureSource, readCapture, replaceFile } from "../file.js";
import { type CapturedExit, type CapturedScreen, rawText, SCHEMA_VERSION } from "../format.js";
import { createTokenizer, normalizeText } from "../normalize.js";
import { type Scenario, type ScenarioInput, scenarioSchema, watchedPaths } from "../scenario.js";
import type { BaselineInput } from "./format.js";
import { toMarked } from "./marks.js";

const TEXT_KEYS = new Set(["output", "stdout", "stderr", "text"]);
const ONE_LINE_KEYS = new Set(["argv", "watch", "steps", "presets", "terminal", "exit", "outcomes", "files", "cursor"]);

/** Saves what is behaviour in a capture, to be committed and reviewed: as JSON if the path ends so, and otherwise as YAML. */
export function writeBaseline(path: string, capture: CaptureSource): void {
  const recording = readCapture(capture);
  const { verdict, diff } = compareRecordings(recording, recording);
  if (verdict !== "unchanged") {
    const message = `${path} was not written: no run could match this one, which compares with itself as ${diff}`;
    throw new HawserError("invalid_params", message);
  }
  const baseline = baselineOf(sideOf("A", recording, recording.scenario.normalize.presets));
  replaceFile(path, /\.json$/i.test(path) ? asJson(baseline) : asYaml(baseline));
}

function baselineOf(side: Side): BaselineInput {
  const normalized = (text: string): string => normalizeText(text, side.tokenize);
  const written = (stream: string): string => normalized(rawText(side.frames.filter((it) => it.stream === stream)));
  const shown = side.scenario.terminal ? steadyView(side) : { output: [], screens: [] };
  const { title, links } = titleAndLinksOf(side);
  const outcomes = side.interactions.map(({ outcome }) => outcome);
  const files = entriesOf(side).sort((a, b) => order(a.path, b.path) || order(a.text ?? "", b.text ?? ""));
  return withoutEmpty({
    schemaVersion: SCHEMA_VERSION,
    baseline: true,
    scenario: scenarioOf(side),
    exit: side.exit as CapturedExit,
    outcomes: outcomes.every((outcome) => outcome === "done") ? undefined : outcomes,
    files: files.map((file) => {
      const { change, path, type } = file;
      return withoutEmpty({ change, path, type: type === "file" ? undefined : type, mode: modeSet(file) });
    }),
    leftovers: leftoversOf(side).map(normalized).sort(),
    modesLeftOn: modesLeftOn(side),
    title: normalized(title),
    links: links.map(normalized),
    terminalMode:
      side.terminalMode?.echo === false || side.terminalMode?.cooked === false ? side.terminalMode : undefined,
    output: shown.output.map(toMarked).join("\n"),
    stdout: written("stdout"),
    stderr: written("stderr"),
    binaryDigests: side.binaryDigests,
    screens: screensOf(shown.screens, side),
    contents: files.flatMap(({ change, path, text, sha256, normalizedSha256, masked }) => {
      if (change === "deleted" || (text ?? sha256) === undefined) return [];
      return text === undefined ? withoutEmpty({ path, sha256, normalizedSha256, masked }) : { path, text };
    }),
  });
}

/** Enough to tell a reader what ran, and to refuse a comparison with a run of other steps. */
function scenarioOf({ scenario, identifiers: { paths } }: Side): ScenarioInput {
  const tokenize = createTokenizer({ pids: [], ports: [], paths }, { patterns: [], presets: [] });
  const { argv, command, terminal, steps, ignore, normalize } = scenario;
  const defaults = scenarioSchema.parse({ argv, command });
  return withoutEmpty({
    argv: argv?.map((arg) => normalizeText(arg, tokenize)),
    command: command && normalizeText(command, tokenize),
    watch: watchedPaths(scenario),
    normalize: unlessDefault(normalize, defaults.normalize),
    ...unlessDefault<Partial<Scenario>>({ terminal, steps, ignore }, defaults),
  } as ScenarioInput);
}

function screensOf(screens: CapturedScreen[], side: Side): BaselineInput["screens"] {
  let before: string[] = [];
  return screens.map((screen) => {
    const { step, checkpoint, alternate, cursor } = screen;
    const lines = linesOf(screen, side).map(toMarked);
    const firstNew = alternate || checkpoint !== undefined ? 0 : lines.findIndex((line, y) => line !== before[y]);
    before = lines;
    return {
      ...(step !== undefined && { step: step + 1 }),
      ...(checkpoint !== undefined && { checkpoint }),
      ...(alternate && { cursor }),
      ...(firstNew !== 0 && { linesAsBefore: firstNew < 0 ? lines.length : firstNew }),
      ...(firstNew >= 0 && { text: lines.slice(firstNew).join("\n") }),
    };
  });
}

/** By code unit, which is the same in every locale. */
function order(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

function unlessDefault<Value extends object>(value: Value, defaults: Value): Partial<Value> {
  const entries = Object.entries(value).filter(
    ([key, given]) => !isDeepStrictEqual(given, defaults[key as keyof Value]),
  );
  return Object.fromEntries(entries) as Partial<Value>;
}

function withoutEmpty<Value extends object>(value: Value): Value {
  // An empty `ignore` is not the default.
  const isEmpty = ([key, given]: [string, unknown]): boolean =>
    key !== "ignore" && [undefined, "", [], {}].some((empty) => isDeepStrictEqual(given, empty));
  return Object.fromEntries(Object.entries(value).filter((entry) => !isEmpty(entry))) as Value;
}

function asJson(baseline: BaselineInput): string {
  const inLines = (key: string, value: unknown): unknown =>
    TEXT_KEYS.has(key) && typeof value === "string" ? value.split("\n") : value;
  // An object with nothing nested in it, such as a file's summary or a step, takes one line. No string holds a line break.
  const json = JSON.stringify(baseline, inLines, 2).replace(/\{\n(?:.*[^[{\]},\n],?\n)+? *\}/g, (flat) =>
    flat.replace(/\n */g, " "),
  );
  return `${json}\n`;
}

function asYaml(baseline: BaselineInput): string {
  const { Document, isCollection, isMap, isSeq, visit } = yaml();
  const document = new Document(baseline, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, scalar) {
      // Unquoted, the reader would take it for a comment in the wrong style.
      if (/^\/[/*]\s.*$/.test(String(scalar.value))) scalar.type = "QUOTE_DOUBLE";
    },
    Pair(_, { key, value }) {
      if (!ONE_LINE_KEYS.has(String(key))) return;
      for (const node of isSeq(value) && value.items.some(isMap) ? value.items : [value])
        if (isCollection(node)) node.flow = true;
    },
  });
  return document.toString({ lineWidth: 0, blockQuote: "literal" });
}

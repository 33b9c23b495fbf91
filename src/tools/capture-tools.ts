import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { CaptureOptions, CompareOptions, ScenarioInput } from "../capture/index.js";
import { PRESET_NAMES } from "../capture/presets.js";
import type { CallContext } from "../client/link.js";
import { locate } from "../client/locate.js";
import { HawserError } from "../protocol/errors.js";
import { DEFAULT_OUTPUT_BYTES } from "../protocol/limits.js";
import { prepareStateDir } from "../protocol/state-dir.js";
import type { Settings } from "../settings/settings.js";
import { firstBytes } from "../text/budget.js";
import { answering, COMMANDING_ROLES, knownInput, type Tool, type ToolResult } from "./tool.js";

/** What the host was given. A capture runs in this process, so no keeper applies these for it. */
const HOST_OPTIONS = ["stateDir", "config", "root", "redact", "hideEnv", "policy", "approve", "sandbox"] as const;

export interface CaptureToolOptions
  extends Pick<CaptureOptions, (typeof HOST_OPTIONS)[number]>,
    Pick<Settings, "maxOutputBytes" | "retention"> {
  /** A longer `timeoutSec` is cut to fit. */
  maxWaitMs?: number;
}

const DEFAULT_RETENTION_DAYS = 7;
const DAY_MS = 86_400_000;
/** For stopping the tree and saving the file, after the program's own time is up. */
const WINDING_UP_MS = 5000;

export function captureTools(options: CaptureToolOptions): Tool[] {
  return [
    {
      name: "capture",
      description:
        "Record what a program does in a terminal (output, screens, exit, leftover processes, file changes), to check with compare that a change kept its behaviour. Returns a summary and the capture's path.",
      inputSchema: {
        type: "object",
        properties: {
          scenario: {
            type: "object",
            additionalProperties: true,
            description:
              "command or argv; fixture (a directory, run in a fresh copy) or workdir; env; inheritEnv; terminal {cols,rows} or false; watch; ignore; normalize {presets,patterns:[{pattern,replacement}]}; timeoutSec; steps, each run once input is awaited: {waitFor}, {submit}, {write}, {keys:[]}, {checkpoint}, {resize}, {signal}",
          },
          path: { type: "string", description: "A YAML or JSON scenario file, in place of scenario" },
        },
        additionalProperties: false,
      },
      roles: COMMANDING_ROLES,
      call: (input, context) =>
        answering(() => record(knownInput("capture", input, ["scenario", "path"]), options, context)),
    },
    {
      name: "compare",
      description:
        "Tell whether two captures show the same behaviour: unchanged, changed or unknown, with a diff and the path of an HTML report. Timing, pids, ports and temporary paths do not count.",
      inputSchema: {
        type: "object",
        properties: {
          a: { type: "string", description: "The earlier capture's path" },
          b: { type: "string", description: "The later capture's path" },
          presets: { type: "array", items: { enum: [...PRESET_NAMES] }, description: "What else does not count" },
        },
        required: ["a", "b"],
        additionalProperties: false,
      },
      roles: COMMANDING_ROLES,
      call: (input) => answering(() => judge(knownInput("compare", input, ["a", "b", "presets"]), options)),
    },
  ];
}

async function record(
  input: Record<string, unknown>,
  options: CaptureToolOptions,
  { signal, ...origin }: CallContext = {},
): Promise<ToolResult> {
  const source = input.scenario ?? input.path;
  if (Object.keys(input).length !== 1) throw new HawserError("invalid_params", "Give either scenario or path.");
  const [{ capture, isCaptureError, writeCapture }, { loadScenario }, { summarize }] = await Promise.all([
    import("../capture/index.js"),
    import("../capture/scenario.js"),
    import("../capture/summary.js"),
  ]);
  const { maxWaitMs = Number.POSITIVE_INFINITY } = options;
  const scenario = loadScenario(source as ScenarioInput | string, options.root);
  const longestSec = (maxWaitMs - WINDING_UP_MS) / 1000;
  const isCut = (scenario.timeoutSec || Number.POSITIVE_INFINITY) > longestSec;
  if (isCut) scenario.timeoutSec = longestSec;

  const path = newFile(options, "json");
  try {
    const host: CaptureOptions = Object.fromEntries(HOST_OPTIONS.map((name) => [name, options[name]]));
    const result = await capture(scenario, { ...host, signal, origin });
    writeCapture(path, result);
    const summary =
      summarize(result) + (isCut ? `\ntimeoutSec was cut to ${longestSec}, since hosts give up at 60 s.` : "");
    const output = bounded(result.transcript, options);
    const text = `${output.trimEnd()}\n\n${summary}\nSaved as ${path}`.trimStart();
    return { text, details: { path, summary, exit: result.exit, output }, isError: false };
  } catch (error) {
    if (!isCaptureError(error)) throw error;
    writeCapture(path, error.details);
    throw new HawserError(
      error.code,
      `${bounded(error.message, options)}\nWhat was seen until then is saved as ${path}`,
    );
  }
}

async function judge({ a, b, presets }: Record<string, unknown>, options: CaptureToolOptions): Promise<ToolResult> {
  if (typeof a !== "string" || typeof b !== "string")
    throw new HawserError("invalid_params", "Give a and b, the paths of two captures.");
  const [{ compareRecordings }, { readCapture, replaceFile }, { renderRecordings }] = await Promise.all([
    import("../capture/compare/compare.js"),
    import("../capture/file.js"),
    import("../capture/report/report.js"),
  ]);
  const read = (path: string) => readCapture(resolve(options.root ?? ".", path));
  const [first, second] = [read(a), read(b)];
  const comparison = compareRecordings(first, second, { presets } as CompareOptions);
  const path = newFile(options, "html");
  replaceFile(path, renderRecordings(first, second, comparison));
  const { verdict, firstDivergence } = comparison;
  const diff = bounded(comparison.diff, options);
  return { text: `${diff}\n\nReport: ${path}`, details: { verdict, firstDivergence, diff, path }, isError: false };
}

function bounded(text: string, { maxOutputBytes = DEFAULT_OUTPUT_BYTES }: CaptureToolOptions): string {
  return Buffer.byteLength(text) <= maxOutputBytes
    ? text
    : `${firstBytes(text, maxOutputBytes)}\n[… the rest is in the file]`;
}

/** The model never chooses where a file goes: that would be a write which no policy or sandbox sees. Old files go as old jobs do. */
function newFile(options: CaptureToolOptions, extension: string): string {
  const { stateDir } = locate(options);
  prepareStateDir(stateDir);
  const directory = join(stateDir, "captures");
  mkdirSync(directory, { recursive: true });
  const oldest = Date.now() - (options.retention?.days ?? DEFAULT_RETENTION_DAYS) * DAY_MS;
  for (const path of readdirSync(directory).map((name) => join(directory, name))) {
    if ((statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? oldest) < oldest) rmSync(path, { force: true });
  }
  return join(directory, `${randomBytes(6).toString("hex")}.${extension}`);
}

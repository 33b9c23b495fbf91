import type { Run } from "../../terminal/rows.js";
import type { Recording } from "../format.js";
import { type CapturedScreen, type FileChanges, type Frame, NOTHING_SEEN } from "../format.js";
import { initialSize } from "../playback.js";
import { actionOf } from "../scenario.js";
import type { Baseline } from "./format.js";
import { fromMarked } from "./marks.js";

const NOT_KEPT = { status: "not_required", reason: "a baseline does not say" } as const;

/** A baseline in the shape of a capture, so that it is compared and reported as one. */
export function recordingOf(baseline: Baseline): Recording {
  const { schemaVersion, scenario, exit, outcomes, modesLeftOn, title, links, terminalMode, binaryDigests } = baseline;
  const output = baseline.output.split("\n").map(fromMarked);
  const shown = output.map(textOf);
  const streams = scenario.terminal
    ? [{ data: shown.join("\r\n") }]
    : (["stdout", "stderr"] as const).map((stream) => ({ stream, data: baseline[stream] }));
  const frames = streams.map((stream, sequence): Frame => ({ sequence, atMs: 0, ...stream }));
  const unknownIds = { pid: 0, ppid: 0, pgid: 0, sid: 0, firstSeenMs: 0, lastSeenMs: 0 };
  return {
    ...NOTHING_SEEN,
    schemaVersion,
    scenario,
    exit,
    baseline: { output, modesLeftOn, title, links },
    terminalMode: scenario.terminal ? terminalMode : null,
    binaryDigests,
    transcript: scenario.terminal ? shown.join("\n") : baseline.stdout + baseline.stderr,
    frames,
    journal: frames.map(({ sequence }) => ({ atMs: 0, kind: "frame", index: sequence })),
    screens: screensOf(baseline),
    interactions: scenario.steps.map((written, step) => ({
      step,
      action: actionOf(written),
      outcome: outcomes?.[step] ?? "done",
    })),
    processes: baseline.leftovers.map((command) => ({ ...unknownIds, command, leftover: true })),
    files: filesOf(baseline),
    cleanup: { processTree: NOT_KEPT, renderer: NOT_KEPT, temporaryDirectory: NOT_KEPT },
  };
}

function textOf(runs: Run[]): string {
  return runs.map(({ text }) => text).join("");
}

function screensOf(baseline: Baseline): CapturedScreen[] {
  let styled: Run[][] = [];
  return baseline.screens.map(({ step, checkpoint, cursor, linesAsBefore, text }) => {
    styled = [...styled.slice(0, linesAsBefore), ...(text?.split("\n").map(fromMarked) ?? [])];
    return {
      atMs: 0,
      ...(step !== undefined && { step: step - 1 }),
      ...(checkpoint !== undefined && { checkpoint }),
      settled: "yes",
      lines: styled.map(textOf),
      cursor: cursor ?? { x: 0, y: Math.max(0, styled.length - 1) },
      ...initialSize(baseline),
      alternate: cursor !== undefined,
      styled,
      wrapped: [],
    };
  });
}

function filesOf({ files, contents }: Baseline): FileChanges {
  const changes: FileChanges = { created: [], modified: [], deleted: [], unverified: [] };
  let next = 0;
  for (const { change, path, type, mode = "" } of files) {
    const content = change !== "deleted" && contents[next]?.path === path ? contents[next++] : undefined;
    changes[change].push({
      ...content,
      path,
      type,
      mode,
      ...(change === "modified" && { before: { type, mode: "" } }),
    });
  }
  return changes;
}

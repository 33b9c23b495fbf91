export { HawserError } from "../protocol/errors.js";
export { writeBaseline } from "./baseline/write.js";
export { type CompareOptions, compare } from "./compare/compare.js";
export type { Comparison, Dimension, DimensionResult, Verdict } from "./compare/comparison.js";
export type { Difference, DiffRow } from "./compare/difference.js";
export { type CaptureError, isCaptureError } from "./failure.js";
export { type CaptureSource, readCapture, writeCapture } from "./file.js";
export type {
  Capture,
  CapturedExit,
  CapturedScreen,
  Cleanup,
  CleanupReport,
  FileChange,
  FileChanges,
  Frame,
  Interaction,
  JournalEntry,
  Part,
  PartialCapture,
  PartialObservation,
  Recording,
  Retention,
  SampledProcess,
} from "./format.js";
export type { PresetName } from "./presets.js";
export type { CaptureOptions } from "./record/launch.js";
export { renderAsciicast, renderReport } from "./report/report.js";
export { type CaptureRun, capture, startCapture } from "./run.js";
export type { Scenario, ScenarioInput, Step } from "./scenario.js";

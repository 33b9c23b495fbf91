import { HawserError, isHawserError, messageOf } from "../protocol/errors.js";
import {
  type Capture,
  type Observation,
  observationSchema,
  type PartialCapture,
  type PartialObservation,
} from "./format.js";

const CODES = ["cancelled", "process_capture_failed", "resource_constraint"] as const;

/** A capture that failed. Its `details` hold all that was seen until then. */
export type CaptureError = HawserError & { code: (typeof CODES)[number]; details: PartialCapture };

export function isCaptureError(error: unknown): error is CaptureError {
  return isHawserError(error) && error.details instanceof Object && "partialObservation" in error.details;
}

interface FailedRun extends Pick<Capture, "schemaVersion" | "scenario" | "cleanup"> {
  seen: Partial<Observation>;
  /** Why the other parts are missing. */
  reason: string;
}

export function captureError(
  error: unknown,
  { seen, reason, ...envelope }: FailedRun,
  redact: (text: string) => string,
): CaptureError {
  const typed = isHawserError(error) && CODES.some((code) => code === error.code) ? error : undefined;
  const failure = {
    code: typed?.code ?? "process_capture_failed",
    message: redact(typed?.message ?? `The capture failed: ${messageOf(error)}`),
  };
  const parts = observationSchema.keyof().options.map((name) => {
    const value = seen[name];
    return [name, value === undefined ? { status: "unavailable", reason } : { status: "available", value }];
  });
  const details: PartialCapture = {
    ...envelope,
    failure,
    partialObservation: Object.fromEntries(parts) as PartialObservation,
  };
  return new HawserError(failure.code, failure.message, { cause: typed?.cause ?? error, details }) as CaptureError;
}

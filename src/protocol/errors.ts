/** The stable codes that a caller may branch on. */
export type ErrorCode =
  | "invalid_params"
  | "invalid_settings"
  | "invalid_file"
  | "invalid_workdir"
  | "job_not_found"
  | "job_ended"
  | "not_a_terminal"
  | "key_conflict"
  | "not_restartable"
  | "stdin_closed"
  | "shell_lost"
  | "not_durable"
  | "denied"
  | "limit_exceeded"
  | "cancelled"
  | "closed"
  | "store_failed"
  | "state_dir_refused"
  | "protocol_error"
  | "version_mismatch"
  | "confinement_mismatch"
  | "keeper_unavailable"
  | "keeper_busy"
  | "keeper_retired"
  | "computer_unreachable"
  | "sandbox_unavailable"
  | "process_capture_failed"
  | "resource_constraint"
  | "worker_failed"
  | "unsupported"
  | "internal";

const BRAND = Symbol.for("hawser.error");

/** A call that could not be carried out. A job's own failure is a result, never one of these. */
export class HawserError<Details = unknown> extends Error {
  override readonly name: string = "HawserError";
  readonly code: ErrorCode;
  readonly details: Details | undefined;

  constructor(code: ErrorCode, message: string, options: ErrorOptions & { details?: Details } = {}) {
    super(message, options);
    this.code = code;
    this.details = options.details;
    Object.defineProperty(this, BRAND, { value: true });
  }
}

/** Unlike `instanceof`, this also knows the errors of another copy of this module, such as the bundled CLI's. */
export function isHawserError(error: unknown): error is HawserError {
  return error instanceof Error && BRAND in error;
}

export function toHawserError(error: unknown): HawserError {
  return isHawserError(error) ? error : new HawserError("internal", messageOf(error), { cause: error });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `ENOENT` of a failed system call. */
export function errnoOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function keeperLost(cause?: unknown): HawserError {
  const message = "The keeper ended during the call, which may have taken effect. The list action shows what is known.";
  return new HawserError("keeper_unavailable", message, { cause });
}

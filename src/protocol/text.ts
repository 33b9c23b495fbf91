import type { JobEvent, JobRecord, JobResult, JobState, JobSummary, ListResult, Task, TaskStatus } from "./results.js";

export function hasEnded({ status }: Pick<JobState, "status">): boolean {
  return status !== "starting" && status !== "running";
}

export function exitLabel({ exitCode, signal, exitReason }: JobState): string {
  // The signal with which Hawser ended a job is no news, so that shows as the code a shell would give.
  if (signal !== undefined && exitReason === "signal") return `signal ${signal}`;
  return exitCode === undefined ? "unknown exit code" : `code ${exitCode}`;
}

export function stateSentence(result: JobResult): string {
  if (hasEnded(result)) return `Process exited with ${exitLabel(result)}.`;
  if (result.status === "starting") return `Job ${result.jobId} is starting.`;
  const pid = result.pid === undefined ? "" : ` (pid ${result.pid})`;
  return `Job ${result.jobId} is ${result.waitingForInput ? "waiting for input" : "running"}${pid}.`;
}

/** What the job printed, or what was asked of it. */
export function resultBody({ output, tail, matches, screen }: JobResult): string {
  if (matches) return matches.map(({ line, text }) => `${line}: ${text}\n`).join("") || "No line matches.\n";
  if (screen) return `${screen.lines.join("\n").trimEnd()}\n`;
  return output || (tail ? `No new output. It ended with:\n${tail}` : "");
}

/** All that a result says beside its body. */
export function resultFooter(result: JobResult): string {
  const { jobId, note, leftovers = [], screen, events } = result;
  const needsId = hasEnded(result) && (result.omitted !== undefined || leftovers.length > 0);
  const cursor = screen && `Cursor at row ${screen.cursor.y + 1}, column ${screen.cursor.x + 1}.`;
  return [
    [stateSentence(result), note, cursor, needsId && `Job ${jobId}.`].filter(Boolean).join(" "),
    ...leftovers.map(({ pid, command }) => `Left running: pid ${pid}, ${command}`),
    ...eventLines(events),
  ].join("\n");
}

/** The text form of a result, which stands alone. */
export function renderResult(result: JobResult | ListResult): string {
  if ("jobs" in result) {
    const jobs = result.jobs.map((job) => `${job.jobId} ${stateSummary(job)}: ${job.command}`);
    return [...jobs, result.note, ...eventLines(result.events)].filter(Boolean).join("\n") || "No jobs.";
  }
  return withFinalNewline(resultBody(result)) + resultFooter(result);
}

/** A job's state in a few words, for lists. */
export function stateSummary(job: JobSummary): string {
  const ended = hasEnded(job);
  const details = [
    job.status === "failed" && job.exitReason !== "signal" && job.exitReason,
    ended && job.status !== "unknown" && exitLabel(job),
    job.waitingForInput ? "waiting for input" : job.stdinWritable && "stdin writable",
    job.leftovers && `left running: ${job.leftovers.map(({ pid, command }) => `pid ${pid} ${command}`).join("; ")}`,
  ].filter(Boolean);
  return details.length > 0 ? `${job.status} (${details.join(", ")})` : job.status;
}

export function withFinalNewline(text: string): string {
  return text === "" || text.endsWith("\n") ? text : `${text}\n`;
}

export function eventLines(events: JobEvent[] = []): string[] {
  return events.map(({ text }) => text.trimEnd());
}

export function taskOf(record: JobRecord): Task {
  const { jobId, command, createdAt, endedAt } = record;
  return { jobId, status: taskStatus(record), command, createdAt, ...(endedAt !== undefined && { endedAt }) };
}

function taskStatus(state: JobState): TaskStatus {
  if (!hasEnded(state)) return "running";
  if (state.status === "unknown") return "lost";
  if (state.exitReason === "timeout") return "timed-out";
  if (state.exitReason === "manual-cancel") return "cancelled";
  return state.status === "completed" && state.exitCode === 0 ? "succeeded" : "failed";
}

import type {
  JobEvent,
  JobRecord,
  JobResult,
  JobState,
  JobSummary,
  ListResult,
  Match,
  Screen,
  Task,
  TaskStatus,
} from "./results.js";

const MAX_COMMAND_CHARS = 200;
const ENDED_COMMAND_CHARS = 80;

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
  if (matches) return matches.map(matchLines).join("") || "No line matches.\n";
  if (screen) return screenText(screen);
  return output || (tail ? `No new output. It ended with:\n${tail}` : "");
}

/** As `grep -n` has it: a colon after a match's number, and a dash after that of a line beside it. */
function matchLines({ line, text, before = [], after = [] }: Match): string {
  const first = line - before.length;
  return [...before, text, ...after]
    .map((shown, at) => `${first + at}${first + at === line ? ":" : "-"} ${shown}\n`)
    .join("");
}

/** All that a result says beside its body. */
export function resultFooter(result: JobResult): string {
  const { jobId, name, command, note, activity, met, leftovers = [], screen, events } = result;
  // The sentence of a running job has its id, and a plain ending leaves nothing to ask about.
  const remarked = result.status === "completed" && Boolean(note);
  const needsId = hasEnded(result) && (remarked || result.omitted !== undefined || leftovers.length > 0);
  const sentences = [
    hasEnded(result) && (name ?? command) !== undefined && `${jobLabel(result)}:`,
    stateSentence(result),
    !hasEnded(result) && portsSentence(result),
    met !== undefined && `The until condition was ${met ? "met" : "not met"}.`,
    activity && activitySentence(activity),
    note,
    pageSentence(result),
    screen && cursorSentence(screen),
    needsId && (name ?? command) === undefined && !note?.includes(jobId) && `Job ${jobId}.`,
  ];
  return [sentences.filter(Boolean).join(" "), ...leftoverLines(leftovers), ...eventLines(events)].join("\n");
}

export function jobLabel({ jobId, name, command }: Pick<JobResult, "jobId" | "name" | "command">): string {
  return name === undefined ? `Job ${jobId} (${command})` : `Service ${name} (job ${jobId})`;
}

export function portsLabel(ports: number[]): string {
  return `${ports.length === 1 ? "port" : "ports"} ${ports.join(", ")}`;
}

function portsSentence({ name, port, ports = [] }: JobResult): string | undefined {
  const subject = name === undefined ? "It" : `Service ${name}`;
  if (ports.length > 0) return `${subject} listens on ${portsLabel(ports)}.`;
  return name && (port === undefined ? `It is service ${name}.` : `${subject} has PORT=${port}, and no port open.`);
}

export function durationLabel(ms: number): string {
  if (ms < 1000) return `${ms}ms`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m${seconds % 60}s` : `${Math.floor(minutes / 60)}h${minutes % 60}m`;
}

export function activitySentence(activity: string): string {
  return `Activity: ${activity}.`;
}

export function screenText({ lines }: Screen): string {
  return `${lines.join("\n").trimEnd()}\n`;
}

export function cursorSentence({ cursor }: Screen): string {
  return `Cursor at row ${cursor.y + 1}, column ${cursor.x + 1}.`;
}

/** Where a page of the log lies, unless it starts at the top and has as many lines as the log. */
function pageSentence({ fromLine, totalLines, output = "", omitted }: JobResult): string | undefined {
  if (fromLine === undefined || totalLines === undefined) return undefined;
  const lines = withFinalNewline(output).split("\n").length - 1 + (omitted?.lines ?? 0);
  if (fromLine === 1 && lines >= totalLines) return undefined;
  return `From line ${fromLine} of ${totalLines}.`;
}

/** The text form of a result, which stands alone. */
export function renderResult(result: JobResult | ListResult): string {
  if ("jobs" in result) {
    const jobs = result.jobs.map((job) => (job.output === undefined ? listLine(job) : renderSection(job)));
    return [...jobs, result.note, ...eventLines(result.events)].filter(Boolean).join("\n") || "No jobs.";
  }
  const body = resultBody(result);
  // Old output would be taken for a new run's, unless the reader is told first.
  if (result.repeated) return `${resultFooter(result)}\n${body}`.trimEnd();
  return withFinalNewline(body) + resultFooter(result);
}

/** One of several jobs that a call waited for. */
function renderSection({ command, ...result }: JobSummary): string {
  return `==> ${jobLabel({ ...result, command })}\n${renderResult(result)}`;
}

function listLine(job: JobSummary): string {
  const { jobId, name, command, durationMs, lastLine } = job;
  const label = name === undefined ? jobId : `${jobId} ${name}`;
  if (hasEnded(job)) return `${label} ${stateSummary(job)}: ${abridge(command, ENDED_COMMAND_CHARS)}`;
  const state = stateSummary(job, durationMs === undefined ? undefined : `for ${durationLabel(durationMs)}`);
  return `${label} ${state}: ${command}${lastLine ? `\n  ${lastLine}` : ""}`;
}

/** A job's state in a few words, for lists. */
export function stateSummary(job: JobSummary, age?: string): string {
  const ended = hasEnded(job);
  const details = [
    age,
    job.ports?.length && portsLabel(job.ports),
    job.status === "failed" && job.exitReason !== "signal" && job.exitReason,
    ended && job.status !== "unknown" && exitLabel(job),
    job.waitingForInput ? "waiting for input" : job.stdinWritable && "stdin writable",
    job.activity,
    job.restarting && "restarting",
    job.unreadLines && `${job.unreadLines} unread`,
    job.failures && `${job.failures} ${job.failures === 1 ? "failure" : "failures"}`,
    job.directoryGone ? "directory gone" : job.workdir && `in ${job.workdir}`,
    job.computer && `on ${job.computer}`,
    job.leftovers && `left running: ${job.leftovers.map(({ pid, command }) => `pid ${pid} ${command}`).join("; ")}`,
  ].filter(Boolean);
  return details.length > 0 ? `${job.status} (${details.join(", ")})` : job.status;
}

export function joinNotes(...notes: (string | false | undefined)[]): string | undefined {
  return notes.filter(Boolean).join(" ") || undefined;
}

/** The start of a command, on one line. */
export function abridge(command: string, maxChars = MAX_COMMAND_CHARS): string {
  const line = command.slice(0, maxChars).replace(/[\s\p{Cc}]+/gu, " ");
  return command.length > maxChars ? `${line.replace(/[\ud800-\udbff]$/, "")}…` : line.trim();
}

export function withFinalNewline(text: string): string {
  return text === "" || text.endsWith("\n") ? text : `${text}\n`;
}

export function leftoverLines(leftovers: JobResult["leftovers"] = []): string[] {
  return leftovers.map(({ pid, command }) => `Left running: pid ${pid}, ${command}`);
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

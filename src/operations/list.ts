import { relative } from "node:path";
import { directoryFault } from "../engine/environment.js";
import type { Execution, Prompt } from "../engine/execution.js";
import { lookAtPorts } from "../engine/ports.js";
import { summarize } from "../jobs/answer.js";
import type { Job } from "../jobs/job.js";
import type { Params } from "../protocol/operations.js";
import { shellQuote } from "../protocol/quote.js";
import type { JobSummary, ListResult } from "../protocol/results.js";
import { abridge, joinNotes } from "../protocol/text.js";
import type { Call } from "./call.js";

const MOST_ENDED = 10;
/** Of those, so many may be services that are down, however much has run since. */
const MOST_DOWN = 5;
/** Looking for a prompt reads the process table, which a list of very many jobs does only for likely ones. */
const MOST_PROBED = 32;
const LAST_LINE = { chars: 120, within: 5, bytes: 4096 };

export async function list({ all = false }: Params<"list">, call: Call): Promise<ListResult> {
  const { jobs, keeper, notDurable, backend } = call.runtime;
  const scope = all ? undefined : call.scope;
  await lookAtPortsOf(jobs.live(scope));
  const hasLeftovers = jobs.live(scope).some((job) => job.ended && !job.released);
  const inSnapshot = hasLeftovers ? await backend.takeSnapshot?.() : undefined;
  const locally = (): ListResult => (inSnapshot ? inSnapshot(read) : read());
  const read = (): ListResult => {
    const services = [
      ...(keeper?.services.restarting(scope) ?? []),
      ...(keeper?.services.down(scope, MOST_DOWN) ?? []),
    ];
    const listed = summaries(inOrder(jobs.list(scope, MOST_ENDED), services), call, all);
    return { jobs: listed, note: all ? markGone(listed) : undefined };
  };
  if (keeper) return keeper.remote.list(call, all, locally);
  return { ...locally(), note: `Only commands that ran in direct mode are listed, because ${notDurable?.cause}.` };
}

export function lookAtPortsOf(jobs: Job[]): Promise<void> {
  return lookAtPorts(jobs.filter((job) => !job.ended && job.execution).map((job) => job.execution as Execution));
}

/** Running jobs first. Each of these services that would not be listed takes the place of the oldest ended job. */
function inOrder(jobs: Job[], services: Job[]): Job[] {
  const byId = new Map(services.map((job) => [job.id, job]));
  const ended = jobs.filter((job) => job.ended && !byId.has(job.id));
  const past = ended.filter((job) => job.released);
  const left = ended.filter((job) => !job.released);
  const room = Math.max(0, MOST_ENDED - byId.size);
  return [
    ...jobs.filter((job) => !job.ended),
    ...byId.values(),
    ...left,
    ...past.slice(Math.max(0, past.length - room)),
  ];
}

export function summaries(jobs: Job[], call: Call, withScope = false): JobSummary[] {
  const running = jobs.filter((job) => !job.ended);
  const probed = new Set((running.length > MOST_PROBED ? running.filter(mayPrompt) : running).slice(-MOST_PROBED));
  const services = call.runtime.keeper?.services;
  return jobs.map((job) => {
    const prompt = probed.has(job) ? (job.execution?.prompt() ?? "no") : undefined;
    const summary = job.ended || !job.execution ? rowOf(job, prompt) : runningRowOf(job, prompt, call);
    if (withScope) summary.scope = job.facts.scope;
    return summary.name === undefined ? summary : { ...summary, ...services?.healthOf(job) };
  });
}

function mayPrompt({ facts, execution }: Job): boolean {
  return (
    facts.terminal !== undefined ||
    (execution !== undefined && execution.activity > 0 && execution.output.log.endsMidLine)
  );
}

/** With no `prompt`, nobody has looked for one. */
function rowOf(job: Job, prompt: Prompt | undefined): JobSummary {
  const summary = summarize(job, prompt ?? "no");
  return { ...summary, waitingForInput: prompt && summary.waitingForInput, command: job.title };
}

/** Most running jobs are as they were at the last list, so each keeps its row with all that it was made from. */
const rows = new WeakMap<Job, { inputs: unknown[]; row: JobSummary }>();

function runningRowOf(job: Job, prompt: Prompt | undefined, { reader, scope, session }: Call): JobSummary {
  const { lifecycle, execution, saveFailure, facts } = job;
  const root = facts.scope === scope ? session.opening.project : facts.scope;
  const { activity, ports, takesInput } = execution as Execution;
  const inputs = [lifecycle, saveFailure, activity, ports, takesInput, prompt, reader, root];
  let known = rows.get(job);
  if (!known?.inputs.every((input, index) => input === inputs[index])) {
    // As JSON leaves it: empty fields would be copied for nothing.
    const row: JobSummary = JSON.parse(JSON.stringify({ ...rowOf(job, prompt), ...previewOf(job, reader, root) }));
    known = { inputs, row };
    rows.set(job, known);
  }
  return { ...known.row, durationMs: job.durationMs };
}

function previewOf(job: Job, reader: string, root: string): Pick<JobSummary, "workdir" | "unreadLines" | "lastLine"> {
  const { log } = job.output;
  const { cwd } = job.facts;
  const position = job.positionOf(reader);
  return {
    workdir: cwd === root ? undefined : cwd.startsWith(`${root}/`) ? relative(root, cwd) : cwd,
    unreadLines: position < log.size ? log.totalLines + 1 - log.pointAt(position).line : 0,
    lastLine: lastLineOf(job),
  };
}

export function lastLineOf({ output: { log } }: Job): string | undefined {
  const lines = log.size === 0 ? "" : log.tail(LAST_LINE.within, LAST_LINE.bytes).trimEnd();
  return abridge(lines.slice(lines.lastIndexOf("\n") + 1), LAST_LINE.chars) || undefined;
}

/** Marks the jobs that have outlived their directories, and says how to end them. */
function markGone(jobs: JobSummary[]): string | undefined {
  const live = jobs.filter(({ status, leftovers, computer }) => (status === "running" || leftovers) && !computer);
  const gone = new Set([...new Set(live.map(({ cwd }) => cwd as string))].filter((cwd) => directoryFault(cwd)));
  const spared = new Set(live.filter(({ cwd }) => !gone.has(cwd as string)).map(({ scope }) => scope));
  const commands = new Set<string>();
  for (const job of live.filter(({ cwd }) => gone.has(cwd as string))) {
    job.directoryGone = true;
    commands.add(
      `hawser kill ${spared.has(job.scope) ? job.jobId : "--all"} --scope ${shellQuote(job.scope as string)}`,
    );
  }
  return joinNotes(gone.size > 0 && ["To end the jobs whose directory is gone:", ...commands].join("\n  "));
}

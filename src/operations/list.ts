import { relative } from "node:path";
import { directoryFault } from "../engine/environment.js";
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
/** Looking for a prompt reads the process table, which a list of very many jobs must not do for each. */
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
  return lookAtPorts(jobs.flatMap((job) => (!job.ended && job.execution) || []));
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
  const probed = new Set(jobs.filter((job) => !job.ended).slice(-MOST_PROBED));
  const services = call.runtime.keeper?.services;
  return jobs.map((job) => {
    const summary = summarize(job, (probed.has(job) && job.execution?.prompt()) || "no") as JobSummary;
    if (!probed.has(job)) summary.waitingForInput = undefined;
    summary.command = job.title;
    if (withScope) summary.scope = job.facts.scope;
    if (summary.name !== undefined) Object.assign(summary, services?.standingOf(job));
    if (!job.ended && job.execution) Object.assign(summary, glanceAt(job, call));
    return summary;
  });
}

type Glance = Pick<JobSummary, "workdir" | "unreadLines" | "lastLine">;

/** Most running jobs are as they were at the last list, so their logs are not read again. */
const glances = new WeakMap<Job, { size: number; position: number; root: string; glance: Glance }>();

function glanceAt(job: Job, { reader, scope, session }: Call): Glance {
  const { log } = job.output;
  const { size } = log;
  const position = job.positionOf(reader);
  const root = job.facts.scope === scope ? session.opening.project : job.facts.scope;
  const known = glances.get(job);
  if (known?.size === size && known.position === position && known.root === root) return known.glance;

  const { cwd } = job.facts;
  const lines = size === 0 ? "" : log.tail(LAST_LINE.within, LAST_LINE.bytes).trimEnd();
  const glance = {
    workdir: cwd === root ? undefined : cwd.startsWith(`${root}/`) ? relative(root, cwd) : cwd,
    unreadLines: position < size ? log.totalLines + 1 - log.pointAt(position).line : 0,
    lastLine: abridge(lines.slice(lines.lastIndexOf("\n") + 1), LAST_LINE.chars) || undefined,
  };
  glances.set(job, { size, position, root, glance });
  return glance;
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

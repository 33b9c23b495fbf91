// Who is told a notice, and in what words. All that a reader has not been told of one service is one short event.
import type { Job } from "../jobs/job.js";
import { type Call, keeperOf } from "../operations/call.js";
import { KIB } from "../protocol/limits.js";
import type { JobEvent } from "../protocol/results.js";
import { jobLabel, portsLabel } from "../protocol/text.js";
import { firstBytes, lastBytes } from "../text/budget.js";
import { textOf } from "../text/clean.js";
import type { News, Notice, Run } from "./run.js";

const MOST_UNTOLD = 20;
const NOTICE_CHARS = KIB;
const LAST_LINES = 5;

export function addNotices({ noticed, readers }: Run, news: News[]): void {
  const added = news.map((it) => ({ ...it, at: Date.now(), readers }));
  noticed.untold = [...noticed.untold, ...added].slice(-MOST_UNTOLD);
}

/** The notices that are news to this caller. */
export function noticesFor({ noticed }: Run, job: Job, call: Call): Notice[] {
  const hasRead = (notice: Notice): boolean => "position" in notice && job.positionOf(call.reader) >= notice.position;
  return noticed.untold.filter((notice) => othersThan(call, notice).length < notice.readers.length && !hasRead(notice));
}

/** Takes the caller's notices. If the answer is lost, they come again. */
export function takeNotices(run: Run, job: Job, call: Call): JobEvent | undefined {
  const notices = noticesFor(run, job, call);
  const [last] = notices.slice(-1);
  if (!last) return undefined;
  for (const notice of notices) {
    const { readers } = notice;
    notice.readers = othersThan(call, notice);
    call.unlessReceived(() => (notice.readers = readers));
  }
  const { jobId, status } = job.state();
  const text = `${jobLabel({ jobId, name: job.facts.name })} ${wordsFor(notices, run, job)}`.trimEnd();
  return {
    id: `${jobId}-${last.at}`,
    jobId,
    name: job.facts.name,
    status,
    notice: true,
    command: job.title,
    text,
    at: last.at,
  };
}

function othersThan(call: Call, { readers }: Notice): string[] {
  return readers.filter((owner) => !keeperOf(call).readers.standsFor(call, owner));
}

function wordsFor(notices: Notice[], { noticed }: Run, job: Job): string {
  const refusal = notices.find((notice) => notice.kind === "not-restarted");
  if (refusal) return `was not restarted. ${refusal.why}`;
  const closed = `no longer listens on ${portsLabel(noticed.ports)}`;
  const failures = notices.flatMap((notice) => (notice.kind === "failure" ? notice.failure : []));
  if (failures.length === 0) return `still runs, but ${closed}.\n${job.output.log.tail(LAST_LINES, NOTICE_CHARS / 2)}`;

  let text = "";
  for (const [index, { lines, count }] of failures.entries()) {
    const next = textOf(lines) + (count > 1 ? `(${count} times)\n` : "");
    if (index > 0 && text.length + next.length > NOTICE_CHARS) {
      text += `(${failures.length - index} more, from line ${lines[0]?.line} of its log)`;
      break;
    }
    text += shortened(next);
  }
  return `still runs, but printed a new failure${noticed.closed ? ` and ${closed}` : ""}:\n${text}`;
}

/** A message may stand at either end of a failure. */
function shortened(text: string): string {
  if (text.length <= NOTICE_CHARS) return text;
  return `${firstBytes(text, NOTICE_CHARS / 2)}…\n…${lastBytes(text, NOTICE_CHARS / 2)}`;
}

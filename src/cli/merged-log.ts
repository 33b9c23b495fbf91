import { StringDecoder } from "node:string_decoder";
import { bytesOf } from "../client/items.js";
import type { Link } from "../client/link.js";
import type { Item } from "../protocol/operations.js";
import type { JobState } from "../protocol/results.js";
import { hasEnded, stateSentence } from "../protocol/text.js";
import { paint } from "./print.js";

const COLOURS = ["cyan", "yellow", "green", "magenta", "blue"] as const;
/** How many of its earlier lines each job starts with. */
const EARLIER_LINES = 10;
/** A line that never ends is printed in pieces of this size. */
const LONGEST_LINE = 65_536;

interface Source extends JobState {
  name?: string;
}

/** Follows these jobs, each line with its job's name in front. With none, the scope's services, or else all that runs. */
export async function followMerged(link: Link, ids: string[], offset = -EARLIER_LINES): Promise<void> {
  const jobs =
    ids.length > 0 ? await Promise.all(ids.map((jobId) => link.call("show", { jobId }))) : await running(link);
  if (jobs.length === 0) process.stderr.write("Nothing is running.\n");
  const sources = new Map(jobs.map((job) => [job.name ?? job.jobId, job.jobId]));
  const width = Math.max(...Array.from(sources.keys(), (label) => label.length));
  await Promise.all(
    Array.from(sources, ([label, jobId], index) => {
      const prefix = paint(COLOURS[index % COLOURS.length] ?? "cyan", `${label.padEnd(width)} | `);
      return followRuns(link, jobId, offset, prefix);
    }),
  );
}

async function running(link: Link): Promise<Source[]> {
  const { jobs } = await link.call("list", {}, { observer: true });
  // The job that this command itself runs in would echo for ever.
  const live = jobs.filter(
    (job) => (!hasEnded(job) || job.restarting) && job.pid !== process.pid && job.pid !== process.ppid,
  );
  const services = live.filter(({ name }) => name !== undefined);
  return services.length > 0 ? services : live;
}

/** A job, and then each that a restart puts in its place. */
async function followRuns(link: Link, jobId: string, offset: number, prefix: string): Promise<void> {
  const decoder = new StringDecoder();
  let unfinished = "";
  const print = (lines: string[]): Promise<unknown> =>
    new Promise((written) => process.stdout.write(lines.map((line) => `${prefix}${line}\n`).join(""), written));
  const onItem = (item: Item): Promise<unknown> => {
    const lines = (unfinished + decoder.write(bytesOf(item) ?? "")).split("\n");
    unfinished = (lines.at(-1) as string).length > LONGEST_LINE ? "" : (lines.pop() as string);
    return print(lines);
  };
  const result = await link.call("follow", { jobId, offset }, {}, onItem);
  await print([...(unfinished ? [unfinished] : []), paint("dim", stateSentence(result))]);
  const next = await link.call("successor", { jobId });
  if (next.jobId !== jobId) return followRuns(link, next.jobId, 1, prefix);
}

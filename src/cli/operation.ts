import { once } from "node:events";
import { createLink } from "../client/create-link.js";
import { EventFeed } from "../client/event-feed.js";
import { bytesOf } from "../client/items.js";
import type { Link } from "../client/link.js";
import type { Location } from "../client/locate.js";
import { HawserError } from "../protocol/errors.js";
import type { ActionName, Item, Params } from "../protocol/operations.js";
import type { JobEvent, JobResult } from "../protocol/results.js";
import { hasEnded, joinNotes } from "../protocol/text.js";
import { exitCodeOf, STILL_RUNNING } from "./exit-code.js";
import { parseInvocation } from "./flags.js";
import { printFields, printFooter, printJson, printResult } from "./print.js";
import { readStdin, stdinProbe, UNREAD_INPUT_NOTE } from "./stdin.js";

const SWITCHES: Partial<Record<ActionName | "exec", string[]>> = { log: ["follow", "raw"], kill: ["all"] };

export function linkAt(location: Location): Link {
  return createLink(location, "cli");
}

/** Writes a streamed piece where the job wrote it, and holds the job back while that is full. */
export function passOn(item: Item): Promise<unknown> | undefined {
  const bytes = bytesOf(item);
  if (!bytes || item.kind !== "bytes") return undefined;
  return new Promise((written) => process[item.stream].write(bytes, written));
}

export async function act(name: ActionName | "exec", args: string[]): Promise<number> {
  const { params, location, json, switches, more } = parseInvocation(name, args, SWITCHES[name]);
  const link = linkAt(location);
  if (switches.has("all")) return killAll(link, params as Params<"kill">, json);
  if (switches.size > 0) return streamLog(link, params as Params<"log">, switches, more);

  const result = await (name === "exec" ? exec(link, params as Params<"exec">) : link.call(name, params));
  if (json) printJson(result);
  else if ("image" in result && result.image) await printPicture(result.image);
  else printResult(result);
  const { background = false, name: service } = params as Params<"exec">;
  const leftRunning = background || service !== undefined || name === "restart";
  return ["exec", "poll", "restart"].includes(name) ? exitCodeOf(result, { background: leftRunning }) : 0;
}

async function exec(link: Link, params: Params<"exec">): Promise<JobResult> {
  // The keeper takes bytes here as well as text.
  if (params.stdin === "-") return link.call("exec", { ...params, stdin: (await readStdin()) as never });
  const [result, inputWaits] = await Promise.all([link.call("exec", params), stdinProbe()]);
  return params.stdin === undefined && inputWaits()
    ? { ...result, note: joinNotes(result.note, UNREAD_INPUT_NOTE) }
    : result;
}

async function killAll(link: Link, { jobId, signal, ...params }: Params<"kill">, json: boolean): Promise<number> {
  if ((jobId ?? signal) !== undefined) throw new HawserError("invalid_params", "--all takes no job and no --signal.");
  const result = await link.call("kill-all", params);
  (json ? printJson : printResult)(result);
  return result.jobs.every((job) => hasEnded(job) && !job.leftovers) ? 0 : STILL_RUNNING;
}

export async function show(args: string[]): Promise<number> {
  const { params, location, json } = parseInvocation("show", args);
  (json ? printJson : printFields)(await linkAt(location).call("show", params));
  return 0;
}

export async function ack(args: string[]): Promise<number> {
  const { params, location, json } = parseInvocation("ack", args);
  const result = await linkAt(location).call("ack", params);
  if (json) printJson(result);
  else process.stderr.write(result.consumed ? "Consumed.\n" : "There is no such event.\n");
  return 0;
}

export async function events(args: string[]): Promise<number> {
  const { location, json, switches } = parseInvocation("events", args, ["follow"]);
  const feed = new EventFeed(linkAt(location));
  const print = (event: JobEvent): unknown => (json ? printJson(event) : process.stdout.write(`${event.text}\n`));
  if (switches.has("follow")) for await (const event of feed) print(event);
  else if (json) printJson({ events: await feed.peek() });
  else (await feed.peek()).forEach(print);
  return 0;
}

async function streamLog(link: Link, params: Params<"log">, switches: Set<string>, more: string[]): Promise<number> {
  const follow = switches.has("follow");
  const unfit = switches.has("raw") ? (params.offset ?? params.limit) : params.limit;
  if (unfit !== undefined) {
    throw new HawserError("invalid_params", "--raw takes no --offset or --limit, and --follow takes no --limit.");
  }
  if (!switches.has("raw") && (params.jobId === undefined || more.length > 0)) {
    const { followMerged } = await import("./merged-log.js");
    await followMerged(link, params.jobId === undefined ? [] : [params.jobId, ...more], params.offset);
    return 0;
  }
  const name = switches.has("raw") ? (follow ? "follow-raw" : "raw") : "follow";
  const result = await link.call<typeof name>(name, params, {}, passOn);
  if (follow) printFooter(result);
  return 0;
}

async function printPicture(base64: string): Promise<void> {
  if (process.stdout.isTTY) process.stderr.write("The picture is a PNG: send it to a file, with > screen.png.\n");
  else if (!process.stdout.write(Buffer.from(base64, "base64"))) await once(process.stdout, "drain");
}

// The system's processes, as `ps` lists them.
import { errnoOf } from "../../protocol/errors.js";
import { CannotLook, type Relations } from "../tree.js";
import { systemCalls } from "./system-calls.js";
import { isShortage, runUtility, runUtilityAsync } from "./utilities.js";

export interface Row extends Relations {
  /** With the environment after it, if that was asked for. */
  command: string;
}

const EVERY_PROCESS = process.platform === "darwin" ? "-Aww" : "axww";
const ENVIRONMENT = process.platform === "darwin" ? "-E" : "e";
const COLUMNS = ["pid", "ppid", "pgid", "sess", "stat", "lstart", "command"].flatMap((name) => ["-o", `${name}=`]);
const ROW = /^ *(\d+) +(\d+) +(\d+) +(\S+) +(\S+) +(\w+ \w+ +\d+ [\d:]+ \d+) (.*)$/gm;

let tried = false;
let missing: string | undefined;

/** Nothing where there is no usable `ps`. Throws `CannotLook` if it only cannot run now. */
export function readTable(withEnvironment: boolean): Row[] | undefined {
  let cause = "it lists nothing";
  let rows: Row[] = [];
  try {
    rows = parse(runUtility("ps", [EVERY_PROCESS, ...(withEnvironment ? [ENVIRONMENT] : []), ...COLUMNS]));
  } catch (error) {
    cause = errnoOf(error) ?? "it fails";
    if (isShortage(error)) throw new CannotLook(`ps could not run: ${cause}`);
  }
  tried = true;
  missing = rows.length > 0 ? undefined : cause;
  return missing ? undefined : rows;
}

/** Without environments, and off this thread. No rows if `ps` fails. */
export async function readTableAsync(): Promise<Row[]> {
  return parse(await runUtilityAsync("ps", [EVERY_PROCESS, ...COLUMNS]));
}

/** What it means that there is no usable `ps`, if there is none. */
export function blindSpot(): string | undefined {
  try {
    if (!tried) readTable(false);
  } catch {
    // A shortage says nothing of `ps`.
  }
  return (
    missing && `ps cannot run here (${missing}), so processes that left a job's group are neither found nor ended.`
  );
}

function parse(listing: string): Row[] {
  return [...listing.matchAll(ROW)]
    .filter(([, pid, , , , state]) => Number(pid) !== process.pid && !state?.startsWith("Z"))
    .map(([, pid, ppid, pgid, sid, , started, command = ""]) => ({
      pid: Number(pid),
      ppid: Number(ppid),
      pgid: Number(pgid),
      // The `ps` of macOS shows every session as 0.
      sid: Number(sid) || (systemCalls()?.sessionOf(Number(pid)) ?? 0),
      started: Date.parse(`${started} UTC`),
      command,
    }));
}

// Refuses a command or an input that sends back a marker as a job of its scope showed it, since that would put the
// marker in the real secret's place. The jobs' logs are the memory: they outlast a keeper, direct mode has them too,
// and they are read only for the rare call that holds a marker.
import { setImmediate as nextTurn } from "node:timers/promises";
import { HawserError } from "../protocol/errors.js";
import { MIB } from "../protocol/limits.js";
import { inSlices } from "../protocol/slices.js";
import { markerRefusal, placementsIn, repeatedMarker } from "../secrets/markers.js";
import { compilePattern } from "../text/pattern.js";
import type { Call, LaunchParams } from "./call.js";

const ENDED_JOBS = 1000;
const LINES_PER_JOB = 10_000;

/** All that a launch would hand to its program. */
export function textsOfLaunch({ command, argv = [], env = {}, stdin = "" }: LaunchParams): (string | Buffer)[] {
  const variables = Object.entries(env).map((entry) => entry.join("="));
  return [command ?? argv.join(" "), ...variables, stdin];
}

/** For texts that `mayHoldMarker`. */
export async function refuseShownMarkers(texts: (string | Buffer)[], { runtime, scope, signal }: Call): Promise<void> {
  const sent = await inSlices(placementsIn(texts), "call", signal);
  if (sent.size === 0) return;
  const pattern = compilePattern("\\[REDACTED:");
  for (const job of runtime.jobs.list(scope, ENDED_JOBS).filter(({ masked }) => masked)) {
    const { matches } = await job.output.log.search(pattern, { limit: LINES_PER_JOB }, 4 * MIB, signal);
    const shown = [job.facts.command, ...matches.map(({ text }) => text)];
    const repeated = await inSlices(repeatedMarker(sent, shown), "call", signal);
    if (repeated) throw new HawserError("denied", `${markerRefusal(repeated)} Nothing was run or sent.`);
    await nextTurn();
  }
}

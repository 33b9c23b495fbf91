// Hawser's own lines in a command's output. The model has not been told of Hawser, so each one stands alone.
import { findProgram } from "../process/find-program.js";
import { packageFile } from "../protocol/package.js";
import { shellQuote } from "../protocol/quote.js";
import type { JobResult, Leftover } from "../protocol/results.js";
import { eventLines, leftoverLines } from "../protocol/text.js";
import { MARKER_NOTE } from "../secrets/markers.js";

interface Shown {
  digested: boolean;
  /** It held a marker. */
  marked: boolean;
  logId: string | undefined;
  /** The shell's command line. */
  argv: string[];
}

/** `logId` is the job's id, if it has a log. */
export function announcement(logId: string | undefined): string {
  const rest = logId ? ` For more: ${program()} log ${logId}` : "";
  return remark(`The output is long, so only new failures and the latest lines follow.${rest}`);
}

/** Nothing, for a short output with no secret that left nothing running. */
export function footer(result: JobResult, { digested, marked, logId, argv }: Shown): string {
  const { jobId, totalLines, note, leftovers, events } = result;
  const rest =
    logId && `Read more with: ${program()} log ${logId} --offset LINE --limit 80, or search ${logId} PATTERN`;
  const lines = [
    digested && `This is a digest of ${totalLines} lines. ${rest ?? "No log could be kept here."}`,
    note,
    result.masked && marked && MARKER_NOTE,
    ...leftoverLines(leftovers?.map((leftover) => withoutScript(leftover, argv))),
    leftovers &&
      !result.direct &&
      `Their output is in: ${program()} log ${jobId}. To end them: ${program()} kill ${jobId}`,
    ...eventLines(events),
  ];
  return lines.map((line) => (line ? remark(line) : "")).join("");
}

/** A subshell has the command line of its shell, which is mostly the host's own script. */
function withoutScript({ pid, command }: Leftover, argv: string[]): Leftover {
  const start = command.slice(0, 40);
  return { pid, command: argv.slice(-3).join(" ").startsWith(start) ? "a subshell" : command };
}

export function remark(text: string): string {
  return `[hawser] ${text}\n`;
}

function program(): string {
  if (findProgram("hawser", process.env.PATH, "/")) return "hawser";
  return [process.execPath, packageFile("dist/cli/hawser.cjs")].map(shellQuote).join(" ");
}

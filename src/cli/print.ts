import { styleText } from "node:util";
import type { JobResult, ListResult } from "../protocol/results.js";
import {
  durationLabel,
  eventLines,
  hasEnded,
  renderResult,
  resultBody,
  resultFooter,
  stateSummary,
  withFinalNewline,
} from "../protocol/text.js";

type Colour = "green" | "red" | "yellow" | "cyan" | "magenta" | "blue" | "dim" | "bold";

export function paint(colour: Colour, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return stream.isTTY && stream.hasColors() ? styleText(colour, text) : text;
}

/** Gives the exit code of a command that was asked for its help. */
export function printHelp(text: string): number {
  process.stdout.write(text);
  return 0;
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value)}\n`);
}

/** The job's output goes to stdout and Hawser's words to stderr, so that `$(hawser exec …)` holds the output alone. */
export function printResult(result: JobResult | ListResult): void {
  if ("jobs" in result) {
    if (result.jobs.some(({ output }) => output !== undefined)) process.stdout.write(`${renderResult(result)}\n`);
    else printList(result);
    return;
  }
  const body = resultBody(result);
  if (result.repeated) printFooter(result);
  process.stdout.write(body);
  if (body !== withFinalNewline(body)) process.stderr.write("\n");
  if (!result.repeated) printFooter(result);
}

export function printFooter(result: JobResult): void {
  process.stderr.write(`${paint(colourOf(result), resultFooter(result), process.stderr)}\n`);
}

export function printTable(rows: string[][], colourAt: (row: number, column: number) => Colour | undefined): void {
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0))) ?? [];
  const lines = rows.map((row, rowIndex) =>
    row.map((cell, column) => {
      const padded = column === row.length - 1 ? cell : cell.padEnd(widths[column] ?? 0);
      const colour = colourAt(rowIndex, column);
      return colour ? paint(colour, padded) : padded;
    }),
  );
  process.stdout.write(lines.map((cells) => `${cells.join("  ")}\n`).join(""));
}

/** An object as names beside their values. */
export function printFields(fields: object): void {
  const rows = Object.entries(fields).map(([name, value]) => [name, fieldText(name, value)]);
  printTable(rows, (_, column) => (column === 0 ? "dim" : undefined));
}

function fieldText(name: string, value: unknown): string {
  if (name.endsWith("At") && typeof value === "number") return new Date(value).toISOString();
  return typeof value === "string" && !/\p{Cc}/u.test(value) ? value : JSON.stringify(value);
}

function printList({ jobs, note, events }: ListResult): void {
  const scoped = jobs.some(({ scope }) => scope !== undefined);
  const named = jobs.some(({ name }) => name !== undefined);
  const header = ["JOB", ...(named ? ["NAME"] : []), "STATE", "TIME", ...(scoped ? ["SCOPE"] : []), "COMMAND"];
  const rows = jobs.map((job) => [
    job.jobId,
    ...(named ? [job.name ?? ""] : []),
    stateSummary(job),
    job.durationMs === undefined ? "" : durationLabel(job.durationMs),
    ...(scoped ? [job.scope ?? ""] : []),
    job.lastLine ? `${job.command}  ${paint("dim", `> ${job.lastLine}`)}` : job.command,
  ]);
  const colourAt = (row: number, column: number): Colour | undefined => {
    const job = jobs[row - 1];
    return job ? (header[column] === "STATE" ? colourOf(job) : undefined) : "bold";
  };
  if (jobs.length > 0) printTable([header, ...rows], colourAt);
  const remarks = [note ?? (jobs.length === 0 && "No jobs."), ...eventLines(events)].filter(Boolean);
  process.stderr.write(withFinalNewline(remarks.join("\n")));
}

function colourOf(result: JobResult): Colour {
  if (!hasEnded(result)) return "cyan";
  if (result.status === "unknown") return "yellow";
  return result.status === "completed" && result.exitCode === 0 ? "green" : "red";
}

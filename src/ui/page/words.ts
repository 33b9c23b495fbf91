// How a row reads: its group, its state in words, and its figures.
import { exitLabel, hasEnded } from "../../protocol/text.js";
import type { JobRow, Row } from "../../protocol/view.js";

/** In the order of the list. */
export const GROUPS = { waiting: "Waiting for input", services: "Services", running: "Running", ended: "Ended" };

export type Group = keyof typeof GROUPS;

export type Tone = "waiting" | "running" | "good" | "bad" | "quiet" | "refused";

export function groupOf(row: Row): Group {
  if (row.status === "refused" || (hasEnded(row) && !row.stoppable)) return "ended";
  if (row.waitsFor) return "waiting";
  return row.name === undefined ? "running" : "services";
}

export function stateOf(row: Row): { label: string; tone: Tone } {
  if (row.status === "refused") return { label: "Refused", tone: "refused" };
  if (row.restarting) return { label: "Crashed, restarting", tone: "bad" };
  if (row.waitsFor) return { label: row.waitsFor === "password" ? "Needs a password" : "Needs input", tone: "waiting" };
  if (!hasEnded(row)) return { label: row.status === "starting" ? "Starting" : "Running", tone: "running" };
  const ending = endingOf(row);
  return row.stoppable ? { ...ending, label: `${ending.label}, left processes` } : ending;
}

function endingOf(row: JobRow): { label: string; tone: Tone } {
  if (row.status === "unknown") return { label: "Outcome unknown", tone: "quiet" };
  if (row.exitReason === "manual-cancel") return { label: "Stopped", tone: "quiet" };
  if (row.exitReason === "timeout") return { label: "Timed out", tone: "bad" };
  if (row.exitReason === "launch-error") return { label: "Did not start", tone: "bad" };
  return row.exitCode === 0 ? { label: "Done", tone: "good" } : { label: `Failed, ${exitLabel(row)}`, tone: "bad" };
}

export function endOf(row: Row): number | undefined {
  return row.status === "refused" ? row.createdAt : row.endedAt;
}

/** A scope is usually the path of a project. Each gets as much of its end as tells it from the others. */
export function projectNames(scopes: string[]): Map<string, string> {
  const tailOf = (scope: string, parts: number): string => scope.split("/").slice(-parts).join("/");
  const nameOf = (scope: string, parts: number): string => {
    const name = tailOf(scope, parts);
    const isTaken = scopes.some((other) => other !== scope && tailOf(other, parts) === name);
    return name !== scope && (isTaken || name === "") ? nameOf(scope, parts + 1) : name;
  };
  return new Map(scopes.map((scope) => [scope, nameOf(scope, 1)]));
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m`;
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

export function memory(bytes: number): string {
  return bytes < 1e9 ? `${Math.ceil(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** Shows the characters that would hide or reorder a part of a command. */
export function visible(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(0x2400 + code) : `<U+${code.toString(16).padStart(4, "0")}>`;
  });
}

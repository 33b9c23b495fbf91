import type { Row } from "../../protocol/view.js";
import { endOf, GROUPS, type Group, groupOf, stateOf } from "./words.js";

export const STATES = {
  All: () => true,
  Waiting: (row) => groupOf(row) === "waiting",
  Running: (row) => groupOf(row) !== "ended",
  Failed: (row) => stateOf(row).tone === "bad",
  Refused: (row) => row.status === "refused",
  Ended: (row) => groupOf(row) === "ended",
} satisfies Record<string, (row: Row) => boolean>;

export interface Filter {
  /** Empty for all. */
  scope: string;
  state: keyof typeof STATES;
  text: string;
}

export const NO_FILTER: Filter = { scope: "", state: "All", text: "" };

export type Entry = [id: string, row: Row];

/** The rows of the project that hold every word, whatever their state. */
export function matching(entries: Entry[], { scope, text }: Filter): Entry[] {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const holdsWords = (id: string, row: Row): boolean => {
    const { command, name, host, conversationId, computer } = row;
    const ports = "ports" in row ? row.ports : undefined;
    const all = [id, command, name, row.scope, host, conversationId, computer, ports].join(" ").toLowerCase();
    return words.every((word) => all.includes(word));
  };
  return entries.filter(([id, row]) => (!scope || row.scope === scope) && (!text || holdsWords(id, row)));
}

/** The groups that have rows, each with its newest first. */
export function grouped(entries: Entry[]): [Group, Entry[]][] {
  const timeOf = ([, row]: Entry): number => endOf(row) ?? row.createdAt;
  const sorted = entries.toSorted((a, b) => timeOf(b) - timeOf(a));
  return (Object.keys(GROUPS) as Group[])
    .map((group): [Group, Entry[]] => [group, sorted.filter(([, row]) => groupOf(row) === group)])
    .filter(([, members]) => members.length > 0);
}

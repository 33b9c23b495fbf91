import { KIB } from "../../protocol/limits.js";
import { byteClass } from "../../text/bytes.js";
import type { Haystack } from "./haystack.js";

/** What a rule makes of the bytes so far. */
export interface Verdict {
  /** The secret, were the output to end here. There is none if the two are equal. */
  start: number;
  end: number;
  /**
   * Set if more output could change the verdict, which then never starts before `start`.
   * The bytes from here on would tell too much to be shown meanwhile.
   */
  unsure?: number | undefined;
  /** In place of the rule's own. */
  kind?: string;
}

export interface Rule {
  kind: string;
  /** The bytes that every match starts with. */
  prefix: Buffer;
  /** The prefix only announces the secret, and is no part of it. */
  announces?: boolean;
  /** It does not match in the middle of a word. */
  startsWord?: boolean;
  /** Called where the whole prefix stands, from `start` to `after`. */
  judge(hay: Haystack, start: number, after: number): Verdict | undefined;
}

/** The kind of a secret of which no more is known. Where another rule finds it too, that one names it. */
export const GENERIC = "secret";
export const MAX_SECRET = 16 * KIB;
export const ALPHANUMERIC = byteClass(/[A-Za-z0-9]/);
export const VISIBLE = byteClass(/[!-~\x80-\xff]/);
export const BASE64 = byteClass(/[A-Za-z0-9+/=]/);

export function undecided(from: number): Verdict {
  return { start: from, end: from, unsure: from };
}

/** Whether the word at `start` has ended before it is `length` bytes long. */
export function isWordShorter(hay: Haystack, start: number, length: number): boolean {
  return hay.endOfRun(start, VISIBLE, length) < Math.min(start + length, hay.length);
}

/** No secret, unless the output ends before all that the rule would read up to `reach`. It holds nothing back. */
export function unlessCutShort(hay: Haystack, reach: number): Verdict | undefined {
  return reach > hay.length ? undecided(hay.length) : undefined;
}

/** A secret that reaches to `end`, unless `found` is false, and that goes on if the output does. */
export function verdictOnRun(hay: Haystack, start: number, end: number, found: boolean): Verdict | undefined {
  if (end < hay.length) return found ? { start, end } : undefined;
  return found ? { start, end, unsure: end } : undecided(start);
}

/** One rule for each of the prefixes that announce a secret. */
export function announcedBy(prefixes: string[], kind: string, judge: Rule["judge"]): Rule[] {
  return prefixes.map((prefix) => ({ kind, prefix: Buffer.from(prefix), announces: true, judge }));
}

import { KIB } from "../../protocol/limits.js";
import { byteClass } from "../../text/bytes.js";
import type { Haystack } from "./haystack.js";

/** What a rule makes of the bytes so far. */
export interface Verdict {
  /** The secret, were the output to end here. There is none if the two are equal. */
  start: number;
  end: number;
  /** Set if more output could change the verdict: the bytes from here on may yet prove secret. */
  unsure?: number | undefined;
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

export const MAX_SECRET = 16 * KIB;
export const ALPHANUMERIC = byteClass(/[A-Za-z0-9]/);
export const BASE64 = byteClass(/[A-Za-z0-9+/=]/);

export function undecided(from: number): Verdict {
  return { start: from, end: from, unsure: from };
}

/** A secret that reaches to `end`, unless `found` is false, and that goes on if the output does. */
export function verdictOnRun(hay: Haystack, start: number, end: number, found: boolean): Verdict | undefined {
  if (end < hay.length) return found ? { start, end } : undefined;
  return found ? { start, end, unsure: end } : undecided(start);
}

/** A known value. One of a few characters, as a typed password may be, counts only as a word of its own. */
export function valueRule(value: string, kind: string): Rule {
  const prefix = Buffer.from(value);
  if (prefix.length >= 4) return { kind, prefix, judge: (_, start, end) => ({ start, end }) };
  const judge: Rule["judge"] = (hay, start, end) => verdictOnRun(hay, start, end, !ALPHANUMERIC[hay.bytes[end] ?? 0]);
  return { kind, prefix, startsWord: true, judge };
}

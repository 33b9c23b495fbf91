import { byteClass } from "../../text/bytes.js";
import type { Haystack } from "./haystack.js";
import { BASE64, MAX_SECRET, type Rule, undecided, type Verdict, verdictOnRun } from "./rule.js";

const SPACE = 0x20;
const BACKSLASH = 0x5c;
const LABEL = byteClass(/[A-Z0-9 ]/);
const DASH = byteClass(/-/);
const BLANK = byteClass(/[\s\\]/);
const KEY_START = "-----BEGIN ";
const KEY_END = "-----END ";
/** What may stand between two lines of a key: the headers of an encrypted one, or what a log puts before each line. */
const MAX_FILLER = 200;

/** The end of `RSA PRIVATE KEY-----`. */
function endOfLabel(hay: Haystack, from: number): number {
  return hay.endOfRun(hay.endOfRun(from, LABEL, 40), DASH, 5);
}

/** Follows the key's base64 rather than waiting for its last line, which a cut-off key or source code never brings. */
function judgePrivateKey(hay: Haystack, start: number, after: number): Verdict | undefined {
  const body = endOfLabel(hay, after);
  if (!/PRIVATE KEY( BLOCK)?-----$/.test(hay.text(after, body))) {
    return body === hay.length ? undecided(start) : undefined;
  }
  let end = start;
  let keyEnd = body;
  let onlyBlanks = true;
  let at = body;
  while (at - keyEnd < MAX_FILLER && at - start < 2 * MAX_SECRET) {
    if (at === hay.length) return { start, end, unsure: at };
    const next = hay.endOfRun(at, BASE64, MAX_SECRET);
    if (next > at) {
      // The last letter of an escaped line break is no part of the key.
      const length = next - at - Number(hay.bytes[at - 1] === BACKSLASH);
      const endsLine = hay.bytes[next] !== SPACE && BLANK[hay.bytes[next] ?? 0] === 1;
      const isKey: boolean = length >= 32 || (onlyBlanks && length >= 2 && endsLine);
      if (isKey) end = keyEnd = next;
      if (next === hay.length) return { start, end, unsure: isKey ? next : at };
      onlyBlanks = isKey || (onlyBlanks && length === 0);
      at = next;
    } else if (hay.text(at, at + KEY_END.length) === KEY_END) {
      return verdictOnRun(hay, start, endOfLabel(hay, at + KEY_END.length), end > start);
    } else if (hay.text(at, at + KEY_START.length) === KEY_START) break;
    else if (!BLANK[hay.bytes[at++] as number]) onlyBlanks = false;
  }
  if (at === hay.length) return { start, end, unsure: at };
  return { start, end };
}

export const PRIVATE_KEY_RULE: Rule = {
  kind: "private-key",
  prefix: Buffer.from(KEY_START),
  judge: judgePrivateKey,
};

import { KIB } from "../../protocol/limits.js";
import { byteClass } from "../../text/bytes.js";
import type { Haystack } from "./haystack.js";
import { BASE64, type Rule, undecided, type Verdict, verdictOnRun } from "./rule.js";

const SLASH = 0x2f;
const COLON = 0x3a;
const AT = 0x40;
const USER = byteClass(/[^\0- /:?#"'`<>\\[\]]/);
const PASSWORD = byteClass(/[^\0- /"`<>\\]/);
/** What templates and documentation put in a password's place; or a port, with an `@` somewhere after it. */
const NO_PASSWORD = /^(\$\{.*\}|\$\(.*\)|\$[A-Z_]+|#?\{.*\}|%s|%\(\w+\)s|\*+|\[REDACTED:.*\]|\d+[?#',].*)$/;

/** In `docker://alpine:3@sha256:…` it is a tag. */
const DIGEST = /^@sha256:/;

function judgeUrl(hay: Haystack, _: number, after: number): Verdict | undefined {
  const colon = hay.endOfRun(after, USER, 256);
  if (colon === hay.length) return undecided(colon);
  if (hay.bytes[colon] !== COLON) return undefined;
  const start = colon + 1;
  let reach = hay.endOfRun(start, PASSWORD, 4 * KIB);
  let end = lastAt(hay, start, reach);
  if (end === start && hay.bytes[reach] === SLASH && lastAt(hay, after, colon) === after) {
    reach = pastSlashes(hay, start, reach);
    end = lastAt(hay, start, reach);
  }
  const found = end > start && !NO_PASSWORD.test(hay.text(start, end)) && !DIGEST.test(hay.text(end, reach));
  const verdict = verdictOnRun(hay, start, reach, found);
  if (verdict && found) verdict.end = end;
  return verdict;
}

/** The last `@` before `end`, or else `start`. */
function lastAt({ bytes }: Haystack, start: number, end: number): number {
  let at = Math.max(start, end - 1);
  while (at > start && bytes[at] !== AT) at--;
  return at;
}

/** A slash should be escaped in a password, and in one that is base64 often is not. */
function pastSlashes(hay: Haystack, start: number, slash: number): number {
  if (!/^(?!\d+$)[A-Za-z0-9+]+$/.test(hay.text(start, slash))) return slash;
  const end = hay.endOfRun(slash, BASE64, 4 * KIB);
  const goesOn = end === hay.length || (end - start >= 16 && hay.bytes[end] === AT && hay.bytes[end - 1] !== SLASH);
  return goesOn ? hay.endOfRun(end, PASSWORD, 4 * KIB) : slash;
}

/** The password in `scheme://user:password@host`, also with its slashes escaped as JSON allows. */
export const URL_RULES = ["://", ":\\/\\/"].map(
  (prefix): Rule => ({ kind: "url-password", prefix: Buffer.from(prefix), announces: true, judge: judgeUrl }),
);

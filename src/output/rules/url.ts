import { KIB } from "../../protocol/limits.js";
import { byteClass } from "../bytes.js";
import type { Haystack } from "./haystack.js";
import { BASE64, type Rule, undecided, type Verdict, verdictOnRun } from "./rule.js";

const SLASH = 0x2f;
const COLON = 0x3a;
const AT = 0x40;
const USER = byteClass(/[^\0- /:?#"'`<>\\[\]]/);
const PASSWORD = byteClass(/[^\0- /"`<>\\]/);
/** What templates and documentation put in a password's place; or a port, with an `@` somewhere after it. */
const NO_PASSWORD = /^(\$\{.*\}|\$\(.*\)|\$[A-Z_]+|#?\{.*\}|%s|%\(\w+\)s|\*+|\[REDACTED:.*\]|\d+[?#',].*)$/;

/** A slash should be escaped in a password, and in one that is base64 often is not. */
const BASE64_BEFORE_SLASH = /^(?!\d+\/)[A-Za-z0-9+]+\/$/;
/** In `docker://alpine:3@sha256:…` it is a tag. */
const DIGEST = "@sha256:";

function judgeUrl(hay: Haystack, _: number, after: number): Verdict | undefined {
  const colon = hay.endOfRun(after, USER, 256);
  if (colon === hay.length) return undecided(colon);
  if (hay.bytes[colon] !== COLON) return undefined;
  const start = colon + 1;
  let reach = hay.endOfRun(start, PASSWORD, 4 * KIB);
  if (BASE64_BEFORE_SLASH.test(hay.text(start, reach + 1)) && !hay.text(after, colon).includes("@")) {
    const end = hay.endOfRun(reach, BASE64, 4 * KIB);
    const goesOn = end === hay.length || (end - start >= 16 && hay.bytes[end] === AT && hay.bytes[end - 1] !== SLASH);
    if (goesOn) reach = hay.endOfRun(end, PASSWORD, 4 * KIB);
  }
  const rest = hay.text(start, reach);
  const password = rest.slice(0, Math.max(0, rest.lastIndexOf("@")));
  const found = password !== "" && !NO_PASSWORD.test(password) && !rest.startsWith(DIGEST, password.length);
  const verdict = verdictOnRun(hay, start, reach, found);
  if (verdict && found) verdict.end = start + password.length;
  return verdict;
}

/** The password in `scheme://user:password@host`, also with its slashes escaped as JSON allows. */
export const URL_RULES = ["://", ":\\/\\/"].map(
  (prefix): Rule => ({ kind: "url-password", prefix: Buffer.from(prefix), announces: true, judge: judgeUrl }),
);

import { KIB } from "../../protocol/limits.js";
import { byteClass } from "../../text/bytes.js";
import { isPlaceholder, looksGenerated } from "../looks.js";
import type { Haystack } from "./haystack.js";
import { announcedBy, BASE64, undecided, unlessCutShort, type Verdict, VISIBLE, verdictOnRun } from "./rule.js";

const SLASH = 0x2f;
const COLON = 0x3a;
const AT = 0x40;
const USER = byteClass(/[^\0- /:?#"'`<>\\[\]]/);
const NAME = USER.map((member, byte) => (byte === AT ? 0 : member));
const PASSWORD = byteClass(/[^\0- /"`<>\\]/);
/** A port, with an `@` somewhere after it. */
const PORT = /^\d+[?#',]/;
/** What hosts ask for in the password's place where the user is the token. */
const NO_PASSWORD = /^(?:x-oauth-basic|x-oauth-token|api_token|x)?$/i;
/** In `docker://alpine:3@sha256:…` it is a tag. */
const DIGEST = /^@sha256:/;

function judgeUrl(hay: Haystack, _: number, after: number): Verdict | undefined {
  const nameEnd = hay.endOfRun(after, NAME, 256);
  if (nameEnd < hay.length && hay.bytes[nameEnd] !== COLON && hay.bytes[nameEnd] !== AT) return undefined;
  const user = judgeUser(hay, after, nameEnd);
  if (user) return user;
  const colon = hay.endOfRun(nameEnd, USER, 256);
  if (colon === hay.length) return undecided(colon);
  return hay.bytes[colon] === COLON ? judgePassword(hay, after, colon) : undefined;
}

/** A token in the user's place, as in `https://TOKEN@host` and `https://TOKEN:x-oauth-basic@host`. */
function judgeUser(hay: Haystack, start: number, end: number): Verdict | undefined {
  if (end - start < 16 && end < hay.length) return undefined;
  const user = hay.text(start, end);
  const isToken = /^[\w%+=-]+$/.test(user) && looksGenerated(user) && !isPlaceholder(user);
  // So far it is most likely a host's name, which a caller may be waiting to see.
  if (end === hay.length) return { start, end: start, unsure: isToken ? start : end };
  if (!isToken) return undefined;
  const passwordEnd = hay.bytes[end] === COLON ? hay.endOfRun(end + 1, NAME, 16) : end;
  if (passwordEnd === hay.length) return undecided(start);
  return hay.bytes[passwordEnd] === AT && NO_PASSWORD.test(hay.text(end + 1, passwordEnd)) ? { start, end } : undefined;
}

function judgePassword(hay: Haystack, after: number, colon: number): Verdict | undefined {
  const start = colon + 1;
  let reach = hay.endOfRun(start, PASSWORD, 4 * KIB);
  let end = lastAt(hay, start, reach);
  if (end === start && hay.bytes[reach] === SLASH && lastAt(hay, after, colon) === after) {
    reach = pastSlashes(hay, start, reach);
    end = lastAt(hay, start, reach);
  }
  const found =
    end > start && isPassword(hay.text(start, end), hay.text(after, colon)) && !DIGEST.test(hay.text(end, reach));
  const verdict = verdictOnRun(hay, start, reach, found);
  if (verdict && found) verdict.end = end;
  return verdict;
}

/** One that repeats the user's name, as `postgres:postgres` does, hides nothing. */
function isPassword(password: string, user: string): boolean {
  return password !== user && !PORT.test(password) && !NO_PASSWORD.test(password) && !isPlaceholder(password);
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

const DSN_USER = /^["']?[ \t]*:?[=:][ \t]*["']?[\w.-]+:/;
const DSN_PASSWORD = /^(?!\/\/).+(?=@(?:tcp|unix)?[(/])/;
const MAX_DSN_LINK = 96;

/** Go's drivers take a URL with no scheme: `user:password@tcp(host)/database`. */
function judgeDsn(hay: Haystack, _: number, after: number): Verdict | undefined {
  const link = DSN_USER.exec(hay.text(after, after + MAX_DSN_LINK))?.[0];
  if (link === undefined) return unlessCutShort(hay, after + MAX_DSN_LINK);
  const start = after + link.length;
  const reach = hay.endOfRun(start, VISIBLE, 256);
  const password = DSN_PASSWORD.exec(hay.text(start, reach))?.[0] ?? "";
  const found = isPassword(password, /([\w.-]+):$/.exec(link)?.[1] ?? "");
  const verdict = verdictOnRun(hay, start, reach, found);
  return verdict && found ? { ...verdict, end: start + password.length } : verdict;
}

/** The password in `scheme://user:password@host`, also with its slashes escaped as JSON allows. */
export const URL_RULES = [
  ...announcedBy(["://", ":\\/\\/"], "url-password", judgeUrl),
  ...announcedBy(["DSN", "dsn"], "url-password", judgeDsn),
];

import { byteClass } from "../../text/bytes.js";
import { isPlaceholder, looksGenerated } from "../looks.js";
import type { Haystack } from "./haystack.js";
import { announcedBy, MAX_SECRET, undecided, type Verdict, verdictOnRun } from "./rule.js";

const SEPARATOR = byteClass(/[\\"'`:=>,[\] \t]/);
/** As in a header, a setting, a pair of strings or a table. */
const ASSIGNS = /[:=\t]|["'], ?\\?["']| {2}/;
const QUOTE = byteClass(/[\\"']/);
const SPACE = byteClass(/[ \t]/);
const CREDENTIAL = byteClass(/[\w.~+/=:%|-]/);
const REST_OF_LINE = byteClass(/[^\0-\x1f']/);
const SCHEME =
  /^(?:bearer|basic|token|bot|api-?key|key|negotiate|ntlm|dpop|ssws|jwt|digest|oauth|hawk|aws4-hmac-sha256)$/i;
const SCHEME_WITH_PARAMETERS = /^(?:digest|oauth|hawk|aws4|token)/i;
const TERM = /^(?:(?:[a-z]+[_-])*(?:tokens?|key)|header|scheme|auth(?:entication)?|credentials)[.:]?$/i;
/** As in "failed authorization: token expired". */
const PROSE = /^(?:token|key|basic|bot|jwt|oauth|digest) [a-z]{1,12}[.:]?$/;

/** Source code has this header too, so a value with no known scheme must be no `someVariable` or `some.member`. */
function isToken(word: string): boolean {
  const sample = word.slice(0, 256);
  if (word.length < 12 || /:\/\/|^[A-Za-z_]\w*(?:\.[A-Za-z_]+)+$/.test(sample) || isPlaceholder(sample)) return false;
  return looksGenerated(sample);
}

function judgeAuthorization(hay: Haystack, first: number): Verdict | undefined {
  const firstEnd = hay.endOfRun(first, CREDENTIAL, MAX_SECRET);
  const scheme = hay.text(first, firstEnd);
  const known = SCHEME.test(scheme);
  if (!known && isToken(scheme)) return verdictOnRun(hay, first, firstEnd, true);
  if (firstEnd === hay.length) return { start: first, end: first, unsure: known ? firstEnd : first };

  const start = hay.endOfRun(firstEnd, SPACE, 16);
  if (start === firstEnd) return undefined;
  const end = hay.endOfRun(start, CREDENTIAL, MAX_SECRET);
  const word = hay.text(start, end);
  if (!known) return verdictOnRun(hay, start, end, isToken(word));
  if (SCHEME_WITH_PARAMETERS.test(scheme) && /^\w+=/.test(word)) {
    return verdictOnRun(hay, start, hay.endOfRun(start, REST_OF_LINE, MAX_SECRET), true);
  }
  const isWording = word.length < 64 && (isPlaceholder(word) || TERM.test(word) || PROSE.test(hay.text(first, end)));
  return verdictOnRun(hay, start, end, word.length >= 3 && !isWording);
}

function judgeHeader(hay: Haystack, _: number, after: number): Verdict | undefined {
  const value = hay.endOfRun(after, SEPARATOR, 64);
  if (value === hay.length) return undecided(value);
  return ASSIGNS.test(hay.text(after, value)) ? judgeAuthorization(hay, value) : undefined;
}

/** Wherever its header's name has gone: in a HAR file, a URL, or a list of Python's bytes. */
function judgeBearer(hay: Haystack, _: number, after: number): Verdict | undefined {
  const start = hay.endOfRun(after, QUOTE, 2);
  const end = hay.endOfRun(start, CREDENTIAL, MAX_SECRET);
  return verdictOnRun(hay, start, end, isToken(hay.text(start, end)));
}

export const AUTHORIZATION_RULES = [
  ...announcedBy(["uthorization", "UTHORIZATION"], "authorization", judgeHeader),
  ...announcedBy(["Bearer ", "bearer ", "Bearer\\ ", "Bearer%20"], "authorization", judgeBearer),
];

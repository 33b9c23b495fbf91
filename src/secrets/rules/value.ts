import { byteClass } from "../../text/bytes.js";
import { isFiller, isPlaceholder, looksChosen, looksGenerated, looksScrambled } from "../looks.js";
import type { Haystack } from "./haystack.js";
import { MAX_SECRET, type Verdict, VISIBLE, verdictOnRun } from "./rule.js";

/** What the text before a value says of it. */
export interface Expectation {
  /** The quote that opened it, with any backslashes before that; `>` after a tag; or nothing. */
  quote: string;
  shortest: number;
  /** It may be a password that a person chose. */
  chosen: boolean;
  /** No expression could stand here, so that punctuation is part of the value. */
  literal: boolean;
  /** A sentence could go on here, as a prompt's does. */
  prose: boolean;
  /** The setting has its line to itself, so that nothing in a bare value needs escaping. */
  ownLine?: boolean;
}

const TOKEN = byteClass(/[\w+/=.~%-]/);
/** How far a value can go on from its first byte that no token has. */
const MAX_REST = 160;
const JUDGED = 256;
/** An unquoted value stops short of the next pair of a query, a connection string or an object. */
const REST_OF_BARE = /^(?:(?![;&,][\w.-]+[=:]|<\/)[!#-&(-[\]-_a-~\x80-\xff])*/;
const REST_OF_QUOTED: Record<string, RegExp> = {
  '"': /^(?:\\(?:[!-mo-~]|$)|[ !#-[\]-~\x80-\xff])*/,
  "'": /^[ -&(-~\x80-\xff]*/,
  ">": /^(?:(?!\]\]>)[!-;=-~])*/,
  "`": /^[!-_a-~]*/,
};
const REST_OF_ESCAPED = /^[!#-[\]-~]*/;

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"));

const NOT_A_SECRET = anyOf(
  // A URL, a digest, a resource's name, an encrypted value.
  /:\/\/|^(?:sha\d+[-:]|arn:|urn:|projects\/|ENC\[)/,
  // A dependency, a scoped name, a published port.
  /^(?:workspace|github|npm):|^\d:\d+\.\d|^@@?[a-z-]+\/[A-Za-z_/-]+$|^[\d.:]+\/(?:tcp|udp)$/,
  // A colour, a constant, a wallet's address, a version, a date.
  /^#[\da-fA-F]{3,8}$|^0x(?:[\da-fA-F_]{1,19}|[\da-fA-F]{40})[nulUL]*$|^[\^~v]?\d+\.\d+\.|^\d{4}-\d\d-\d\d/,
  // A path.
  /^[\w./~@-]*\.(?:[a-z]{2,4}|p12)$|^[~.]*\/(?:[a-z.][a-z._-]+|Users)\//,
);

const CODE_IN_QUOTES = anyOf(
  // What stands between the closing quote of one string and the next string.
  /^[+,].*[+,(]$/,
  // A regular expression, a type.
  /\\[dswu]|\(\?|\[.-.|^(?:u?int|bytes|float|base|utf|sha)\d+$/,
);

const EXPRESSION = anyOf(
  // A member.
  /^[!&*(-]*[A-Za-z_$@][\w$]*(?:(?:\??\.|->|::)[A-Za-z_$#][\w$]*)+(?:$|[^\w$])/,
  // A call, an index, a generic type, a function.
  /^[!&*(]*[\w$]+(?:[([<].*[)\]>]|[([{])$|^function\b|=>/,
  // An operator, or a literal in brackets or slashes.
  /\|\||&&|^[([{/].*[)\]}/][gimsuy]*$/,
);

/** Unlike a stray `{{` or `[a-Q`, these do not turn up in a generated password. */
const SURELY_CODE = /^(?:\$[{(]|\{\{|[$<[]\w+[>\]]?$)|\$\{\w+[}:]|a-[fz]|A-[FZ]|0-9|\\u[\da-fA-F]{4}|\\x[\da-fA-F]{2}/;
/** After a bare value: the end of a string or of a list, an escaped line break, a closing tag, the next pair. */
const NO_PART_OF_VALUE = /^(?:[\\"'`,;.:)\]}]*$|\\[nr](?:$|\\|[A-Z_]{3})|<\/\w+>|[;&,][A-Za-z_]{3,}[=:]|["'],)/;

/** Judges the value at `start`, which a name or a flag has announced. */
export function judgeValue(hay: Haystack, start: number, expected: Expectation): Verdict | undefined {
  const verdict = judgeDelimited(hay, start, expected);
  if (!expected.ownLine || expected.quote !== "" || verdict?.unsure !== undefined) return verdict;
  // `env` and `.env` files escape nothing, so there a quote, a backslash or a semicolon may be the password's own.
  const end = hay.endOfRun(start, VISIBLE, JUDGED);
  const value = hay.text(start, end);
  const beyond = value.slice(REST_OF_BARE.exec(value)?.[0].length);
  if (beyond === "") return verdict;
  if ((verdict || isScrambled(value)) && !NO_PART_OF_VALUE.test(beyond)) return verdictOnRun(hay, start, end, true);
  return end < hay.length ? verdict : { start, end: verdict?.end ?? start, unsure: verdict?.end ?? start };
}

function judgeDelimited(hay: Haystack, start: number, expected: Expectation): Verdict | undefined {
  const { quote } = expected;
  const tokenEnd = hay.endOfRun(start, TOKEN, MAX_SECRET);
  const rest = quote === "" ? REST_OF_BARE : (REST_OF_QUOTED[quote] ?? REST_OF_ESCAPED);
  const reach = tokenEnd + (rest.exec(hay.text(tokenEnd, tokenEnd + MAX_REST))?.[0].length ?? 0);
  const end = quote === "" ? withoutPunctuation(hay, start, reach) : reach;
  const value = hay.text(start, Math.min(end, start + JUDGED));
  const isSentence = (quote !== "" && hay.bytes[reach] === 0x20) || (value.includes(" ") && !isNoise(value));
  const found = !isSentence && isSecret(value, value.slice(0, tokenEnd - start), expected);
  if (reach < hay.length) return found ? { start, end } : undefined;
  if (found) return { start, end, unsure: reach };
  const isWording =
    /^\**$/.test(value) || /^[A-Za-z]* /.test(value) || (expected.prose && /^\W?[A-Za-z][a-z]*\W*$/.test(value));
  return { start, end: start, unsure: isWording ? reach : start };
}

/** Leaves out what closes the sentence, the statement or the brackets around a value. */
function withoutPunctuation(hay: Haystack, start: number, reach: number): number {
  const text = hay.text(Math.max(start, reach - JUDGED), reach);
  const closing = /[([{]/.test(text) ? ",;.:" : ",;.:)]}";
  let kept = text.length;
  while (kept > 0 && closing.includes(text.charAt(kept - 1))) kept--;
  return reach - text.length + kept;
}

/** `token` is as much of the value as could be one. */
function isSecret(value: string, token: string, { quote, shortest, chosen, literal, ownLine }: Expectation): boolean {
  if (value.length < shortest) return false;
  // In code only a token counts, and not one that is called or indexed.
  const judged = literal || quote !== "" ? value : /^[([<]/.test(value.slice(token.length)) ? "" : token;
  if (judged.length < shortest || !(looksGenerated(judged) || (chosen && looksChosen(judged)))) return false;
  if ((ownLine || quote !== "") && isScrambled(value)) return true;
  if (isPlaceholder(judged) || NOT_A_SECRET.test(value) || CODE_IN_QUOTES.test(value)) return false;
  // Most tokens are one word, which is far quicker to tell than that they are no expression.
  return quote !== "" || !/\W/.test(value) || !EXPRESSION.test(value) || hasGeneratedPart(token);
}

function isScrambled(value: string): boolean {
  return looksScrambled(value) && !NOT_A_SECRET.test(value) && !SURELY_CODE.test(value) && !isFiller(value);
}

/** A generator that draws on all of ASCII puts in a space now and then. */
function isNoise(value: string): boolean {
  return (
    value.length >= 48 &&
    value.split(" ").length <= 5 &&
    looksGenerated(value.slice(0, 24)) &&
    looksGenerated(value.slice(-24))
  );
}

/** As a token of several parts has, and a chain of members has not. */
function hasGeneratedPart(token: string): boolean {
  return token.split(".").some((part) => part.length >= 16 && looksGenerated(part));
}

// Secrets that have neither a format nor a name, and are known by where they stand in a command, a header or a file.
import { isPlaceholder, looksChosen, looksGenerated } from "../looks.js";
import type { Haystack } from "./haystack.js";
import {
  announcedBy,
  GENERIC,
  isWordShorter,
  type Rule,
  unlessCutShort,
  type Verdict,
  VISIBLE,
  verdictOnRun,
} from "./rule.js";
import { judgeValue } from "./value.js";

const MAX_LINK = 96;
const FLAG_VALUE = /^[ =]?(?<quote>["']?)/;
/** The prefix of `--user` stops short of its end, so that the scanner does not stop at every "use". */
const USER_ALONE = /^(?:er|(?!er))[ =]?(?<quote>["']?)(?=[\w-]*(?::?$|:[\s"']))/;
const AFTER_USER = /^(?:er)?[ =]?(?<quote>["']?)[\w.@+\\/${}-]*:(?!\/)/;

interface Place {
  prefixes: string[];
  /** What the line, or the lines that it continues, must hold before the prefix. */
  context?: RegExp;
  /** From the prefix to the value. */
  link: RegExp;
  /** It may be a password that a person chose. */
  chosen: boolean;
}

const PLACES: Place[] = [
  { prefixes: [" -u", " -U", "--us", "y-us"], link: AFTER_USER, chosen: false },
  { prefixes: [" -u", " -U", "--us", "y-us"], context: /\bcurl\b/, link: AFTER_USER, chosen: true },
  // An API key as the user, with no password.
  { prefixes: [" -u", "--us"], context: /\bcurl\b/, link: USER_ALONE, chosen: false },
  { prefixes: [" -p"], context: /\b(?:mysql|mariadb)[\w-]*(?: [^|;&]*)?$/, link: /^(?<quote>["']?)/, chosen: true },
  { prefixes: [" -p"], context: /(?:\bsshpass|\b(?:login|mongo\w*)(?: [^|;&]*)?)$/, link: FLAG_VALUE, chosen: true },
  { prefixes: [" -a "], context: /\b(?:redis|valkey)-cli\b[^|;&]*$/, link: FLAG_VALUE, chosen: true },
  { prefixes: ["IDENTIFIED", "identified "], link: /^ ?(?:WITH \w+ )?BY (?<quote>["'])/i, chosen: true },
  // A parameter of AWS's Systems Manager, whose name may be anything.
  { prefixes: ["SecureString"], link: /^",\s*"Value": ?(?<quote>")/, chosen: true },
  { prefixes: ["&sig=", "?sig=", "-Signature=", "&Signature=", "&signature="], link: /^/, chosen: false },
  { prefixes: ["sessi", "Sessi", "ESSI", ".sid", "_sid", " sid"], context: /cookie/i, link: /^[\w-]*=/, chosen: false },
];

function rulesOf({ prefixes, context, link, chosen }: Place): Rule[] {
  return announcedBy(prefixes, GENERIC, (hay, start, after) => {
    if (context && !context.test(commandBefore(hay, start))) return undefined;
    const match = link.exec(hay.text(after, after + MAX_LINK));
    const expected = {
      quote: match?.groups?.quote ?? "",
      shortest: chosen ? 6 : 12,
      chosen,
      literal: true,
      prose: false,
    };
    const verdict = match && judgeValue(hay, after + match[0].length, expected);
    return verdict ?? unlessCutShort(hay, after + MAX_LINK);
  });
}

function commandBefore(hay: Haystack, end: number): string {
  const text = hay.before(end).replace(/\\\r?\n/g, " ");
  return text.slice(text.lastIndexOf("\n") + 1);
}

const PGPASS_FIELDS = /^["'\x80-\xff]*[\w.*/-]+:(?:\d{4,5}|\*):[\w.*-]+:[\w.*@-]+:/;

/** A line of `.pgpass` is `host:port:database:user:password`. */
function judgePgpass(hay: Haystack, _: number, after: number): Verdict | undefined {
  if (isWordShorter(hay, after, 6)) return undefined;
  const head = hay.runBefore(after, VISIBLE);
  const wordEnd = hay.endOfRun(after, VISIBLE, 256);
  const word = head + hay.text(after, wordEnd);
  const fields = PGPASS_FIELDS.exec(word)?.[0] ?? "";
  if (fields.length < head.length) return unlessCutShort(hay, wordEnd + 1);
  const password = word.slice(fields.length).replace(/["']$/, "");
  const start = after - head.length + fields.length;
  const isAddress = /^[\da-f]{0,4}(?::[\da-f]{0,4})*(?:\/\d+)?$/i.test(password);
  const found = (looksGenerated(password) || looksChosen(password)) && !isAddress && !isPlaceholder(password);
  const verdict = verdictOnRun(hay, start, wordEnd, found);
  return verdict && found ? { ...verdict, end: start + password.length } : verdict;
}

/** A wildcard, or a port that PostgreSQL, its poolers and its hosted forms listen on. */
const PGPASS_SIGNS = [":*:", ":543", "5432:", ":6432", ":6543", "25060:", "26257:"];

export const PLACE_RULES = [...PLACES.flatMap(rulesOf), ...announcedBy(PGPASS_SIGNS, GENERIC, judgePgpass)];

// What a line of output is, judged by its text alone. The digest and the failure judge both go by these tables.
// They hold conventions that many tools share, and never the format of one.

/** `trouble` only has a failure word in it, and may be harmless. A `library` frame is outside the project's own code. */
export type Kind = "failure" | "trouble" | "warning" | "pass" | "frame" | "library" | "blank" | "plain";

export function anyOf(patterns: RegExp[], flags = ""): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), flags);
}

/** Each may take an ending such as -s, -ed or -ure. */
const FAILURE_WORDS = [
  "error,fail,fatal,panic,exception,traceback,abort,crash,killed,timed out,timeout,deadlock,overflow,out of memory",
  "cannot,can't,could not,couldn't,unable to,does not,not found,not allowed,not permitted,no such,no space",
  "denied,refused,rejected,forbidden,unauthorized,unavailable,unreachable,exceeded,conflict,violat,corrupt,broken",
  "assert,expected,unexpected,mismatch,incompatible,invalid,illegal,missing,wrong",
  "undefined,unknown,unresolved,unrecognized,unsupported,unhandled,uncaught",
].flatMap((words) => words.split(","));
const CROSSES = "✕✗✘✖×❌⨯●";

/** One of these, in either case, is in every failure line. A search for them passes over the rest of a large log. */
export const STEMS = [
  ...FAILURE_WORDS,
  ...[...CROSSES].map((cross) => `${cross} `),
  ...["err!", "err_", "err ", "err]", "critical", "severe", "data race", "not ok", "\ne  ", "*** "],
  ...["segmentation", "core dumped", "exit code", "exit status"],
  ...["0", "2", "3", "4"].flatMap((digit) => [` 50${digit}`, `=50${digit}`, `":50${digit}`]),
];

/** What a runner puts before each line of the program that it runs: a time, or the name or number of a step. */
const LABEL = anyOf([
  /(?:[^\t]+\t[^\t]+\t)?\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d[\d.,:+Z]*\]? /,
  / {0,8}[a-z][\w.-]* +\| |#\d+ \d+\.\d+ |\[\d+\] |[a-z@][\w/-]*:[a-z][\w-]*: /,
]);
const PREFIX = new RegExp(`^(?:${LABEL.source}){1,3}`);
/** Colour codes that were made printable, as `cat -v` and the viewers of CI logs do. */
const SPELLED_COLOUR = /\^\[\[[\d;]*[mK]/g;

export const SERVER_ERROR =
  /(?:HTTP\/[\d.]+" |\b(?:GET|POST|PUT|PATCH|DELETE) \S+ (?:\W+ )?|status\w*"?[=:] ?)(50[0234])\b/;
const FAILURE = anyOf([
  // A word in capitals, unless it is part of a name or a path.
  /(?<![\w./-])(?:ERROR|ERR|(?<=\[)ERR_\w+|FAIL(?:ED|URE)?|FATAL|PANIC|CRITICAL|SEVERE|CONFLICT|DATA RACE)(?![\w/-]|\.\w)/,
  // A label, perhaps with a code: `error:`, `error TS2322:`, `error[E0308]:`.
  /(?<![\w./-])(?:[Ee]rror|[Ff]atal|[Pp]anic|[Ff]ail(?:ures?|ed)|[Ee]xception)(?: ?\(?[A-Z]*\d+\)?|\[[\w/-]+\])?[:!](?!:)/,
  // The first word of a line, or its last.
  /^\s*(?:(?:[\d:]+|npm)\s+|::)?(?:[Ee]rror|Failed)\s|^[A-Z]\w+ Error\b|[ .*][Ff]ailed\.?$|\*Failed|: Failure$/,
  // A log's level, and a server's status.
  /\[(?:error|crit|fatal)\]|(?:level|severity)"?[=:] ?"?(?:error|fatal)/,
  SERVER_ERROR,
  // An exception or a crash.
  /[a-z](?:Error|Exception)(?:: |:?$| \[)|[A-Z]Error: |Exception in |Traceback \(|panicked at|\berror (?:has )?occurred/,
  /Segmentation fault|core dumped|undefined reference|[Aa]ssertion\b.* failed/,
  // A mark.
  new RegExp(`^\\s*(?:\\S+ )?[${CROSSES}] .*\\w\\W+\\w`),
  /^\s*not ok\b|^E {3}|: \*\*\* /,
  // A count or a code.
  /\b[1-9]\d* (?:\w{4,} )?(?:[Ff]ailed|failing|[Ff]ailures?|[Ee]rrors?)\b|\b[Ee]xit (?:code|status):? [1-9]|\bError \d+$/,
]);
const TROUBLE = new RegExp(`(?<![\\w./-])(?:${FAILURE_WORDS.join("|")})[a-z]{0,4}(?![\\w/-]|\\.\\w)`, "i");
/** How Unix programs begin a complaint: with their own name. */
export const COMPLAINT = /^(?!error|fatal|panic)[a-z./][\w./+-]*: /;
/** A place and a message, as compilers and linters print them. */
export const DIAGNOSTIC = /^[^\s:]+\.\w+:\d+:\d+: (?!note)\S/;
/** In a log, a diff is what a check has found wrong. */
export const DIFF_HEADING = /^\+\+\+ \S*[./]/;
/** How tools list what they have found, with or without a failure word. */
const FINDING = anyOf([
  DIAGNOSTIC,
  DIFF_HEADING,
  /^\s*\d+\) \S|^\s*(?:-->|[╭┌]─)\W*\S+:\d|[a-z](?:Error|Exception)\b|^(?:[a-z_]\w*\.)+[A-Z]\w+: /,
  new RegExp(`^\\s*[${CROSSES}] `),
]);
/** A program's own logging, which in a test run reports many an error that was provoked on purpose. */
export const STAMPED = /\d\d:\d\d:\d\d|\blevel"?[=:]/;
/** As in `0 failed` and `"error": null`. */
const NO_FAILURE = anyOf(
  [
    /\b(?:0|no|without) (?:\w+ )?(?:errors?|fail\w+)/,
    /\b(?:error|fail)\w*"?(?:[:=] ?| )(?:0|null|nil|false)(?=[,;}]|$| +\w+[=:])/,
  ],
  "gi",
);
const WARNING =
  /\bWARN(?:ING)?\b|[Ww]arn(?:ing)?(?:[:\]["]| {2}| \(| [A-Z]+\d)|^(?:npm )?warn|=warn|\b[Dd]eprecated\b|⚠/;
const PASS = anyOf([
  /^\s*(?:\S+ )?[✓✔√✅○↓] |^\s*(?:ok|PASS|SKIP)\s|^\W*(?:PASS|SKIP|RUN|OK)\b/,
  /\b(?:PASSED|SKIPPED|XFAIL|XPASS)\b|\.\. *(?:ok|ignored|skipped|[Pp]assed)\b/,
]);
/** Code that a tool quotes, whatever words it holds. */
const SOURCE = /^\s*>?\s*\d+ *[|│]|^\s*(?:\/\/|\* |(?:echo|trap|raise|except) )|^\s.*;$/;
/** What a tool advises after every failure, and what it says only to those who debug it. */
const ASIDE = /\b(?:[Rr]e-?run|[Ff]or more info|To see the full|complete log)|^\W*(?:DEBUG|TRACE)\b/;

const FRAME = anyOf([
  /^\s+at \S.*(?:\d|\))(?: \{)?$|^\s*File ".*", line \d/,
  /^\s+(?:#\d+ |\d+: |from |❯ )\S.*(?::\d|::)|^\s+\S+:\d+(?: \+0x|:in )/,
]);
const LIBRARY = anyOf([
  /node_modules|\bnode:|-packages\/|\/lib\/(?:python|ruby)|<frozen|\(<anonymous>\)|\/usr\/(?!src)|\/gems\/|\/pkg\/mod\//,
  /\/rustc\/|\.cargo\/|\b(?:core|std)::|\/src\/(?:runtime|testing)\/|\bat (?:javax?|jdk|sun|org\.(?:junit|apache|gradle))\./,
]);

/** A line that names what follows it, such as a test. */
export const TITLE = /^\s*(?:[-_=─⎯]{2,} ?[^-_=─⎯\s].* ?[-_=─⎯]{2,}$|\d+\) \S)/;
export const PLACE = /\w\.[a-z]{1,6}(?::\d|\(\d|:\[\d|"?,? line \d)|^\s*\d+:\d+ /i;
/** What a reader wants of a failure besides its message: a place, a marked line, what was expected and what came. */
export const DETAIL = anyOf(
  [PLACE, /^\s*[-+>](?![-+>])|\b(?:expect\w*|actual|received|got|want|left|right|caused by)\b/],
  "i",
);

export function withoutSpelledColours(text: string): string {
  return text.includes("^[[") ? text.replace(SPELLED_COLOUR, "") : text;
}

export function withoutPrefix(text: string): string {
  return text.replace(PREFIX, "");
}

/** `body` is a line without its prefix. */
export function kindOf(body: string): Kind {
  if (!/[^\W_]/.test(body) && !/\p{L}/u.test(body)) return "blank";
  if (FRAME.test(body)) return LIBRARY.test(body) ? "library" : "frame";
  if (PASS.test(body) && !/\bFAILED\b/.test(body)) return "pass";
  if (SOURCE.test(body)) return "plain";
  const claims = body.replace(NO_FAILURE, "");
  const failure = claims.search(FAILURE);
  const warning = claims.search(WARNING);
  if (warning >= 0 && (failure < 0 || warning < failure)) return "warning";
  if (failure >= 0) return ASIDE.test(body) ? "trouble" : "failure";
  if (TROUBLE.test(claims)) return COMPLAINT.test(body) ? "failure" : "trouble";
  return FINDING.test(body) ? "trouble" : "plain";
}

/** Where a long line says that something failed, or -1. */
export function failureIndex(text: string): number {
  return text.search(TROUBLE);
}

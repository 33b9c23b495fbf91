import { byteClass } from "../../text/bytes.js";
import type { Haystack } from "./haystack.js";
import { BASE64, MAX_SECRET, type Rule, undecided, type Verdict, verdictOnRun } from "./rule.js";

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
const PLACEHOLDER = /^(?:(?:[a-z]+_)*tokens?|header|scheme|auth(?:entication)?|credentials|your[a-z_-]*|\.+)[.:]?$/i;
/** As in "failed authorization: token expired". */
const PROSE = /^(?:token|key|basic|bot|jwt|oauth|digest) [a-z]{1,12}[.:]?$/;

/** A label that source code uses too says little, so the value must look generated, and not like `someVariable`. */
function looksGenerated(word: string): boolean {
  if (word.length < 12) return false;
  const start = word.length > 256 ? word.slice(0, 256) : word;
  return /\d\D*\d/.test(start) && !(/[.:]/.test(start) && /:\/\/|^[A-Za-z_]\w*(?:\.[A-Za-z_]+)+$/.test(start));
}

type JudgeValue = (hay: Haystack, start: number) => Verdict | undefined;

function judgeAuthorization(hay: Haystack, first: number): Verdict | undefined {
  const firstEnd = hay.endOfRun(first, CREDENTIAL, MAX_SECRET);
  const scheme = hay.text(first, firstEnd);
  const known = SCHEME.test(scheme);
  if (!known && looksGenerated(scheme)) return verdictOnRun(hay, first, firstEnd, true);
  if (firstEnd === hay.length) return undecided(known ? firstEnd : first);

  const start = hay.endOfRun(firstEnd, SPACE, 16);
  if (start === firstEnd) return undefined;
  const end = hay.endOfRun(start, CREDENTIAL, MAX_SECRET);
  const word = hay.text(start, end);
  if (!known) return verdictOnRun(hay, start, end, looksGenerated(word));
  if (SCHEME_WITH_PARAMETERS.test(scheme) && /^\w+=/.test(word)) {
    return verdictOnRun(hay, start, hay.endOfRun(start, REST_OF_LINE, MAX_SECRET), true);
  }
  const isWording = !/\d/.test(word) && (PLACEHOLDER.test(word) || PROSE.test(hay.text(first, end)));
  return verdictOnRun(hay, start, end, word.length >= 3 && !isWording);
}

function judgeGenerated(hay: Haystack, start: number): Verdict | undefined {
  const end = hay.endOfRun(start, CREDENTIAL, MAX_SECRET);
  return verdictOnRun(hay, start, end, looksGenerated(hay.text(start, end)));
}

function judgeBase64(hay: Haystack, start: number): Verdict | undefined {
  const end = hay.endOfRun(start, BASE64, MAX_SECRET);
  return verdictOnRun(hay, start, end, end - start >= 40);
}

/** Kind, labels, and what must follow the colon or the like. */
const LABELS: [string, string, JudgeValue][] = [
  ["authorization", "uthorization UTHORIZATION", judgeAuthorization],
  ["api-key", "x-api-key X-Api-Key X-API-Key X-API-KEY", judgeGenerated],
  ["npm-token", ":_authToken", judgeGenerated],
  ["aws-secret-key", "secret_access_key SECRET_ACCESS_KEY SecretAccessKey secretAccessKey", judgeBase64],
  ["aws-session-token", "aws_session_token AWS_SESSION_TOKEN SessionToken", judgeBase64],
  ["azure-key", "AccountKey SharedAccessKey", judgeBase64],
  ["private-key", "client-key-data", judgeBase64],
];

/** Credentials with no mark of their own, known by the header or the setting that they are the value of. */
export const LABEL_RULES = LABELS.flatMap(([kind, labels, judgeValue]) =>
  labels.split(" ").map(
    (label): Rule => ({
      kind,
      prefix: Buffer.from(label),
      announces: true,
      judge(hay, _, after) {
        const value = hay.endOfRun(after, SEPARATOR, 64);
        if (value === hay.length) return undecided(value);
        return ASSIGNS.test(hay.text(after, value)) ? judgeValue(hay, value) : undefined;
      },
    }),
  ),
);

/** Wherever its header's name has gone: in a HAR file, a URL, or a list of Python's bytes. */
export const BEARER_RULES = ["Bearer ", "Bearer\\ ", "Bearer%20"].map(
  (scheme): Rule => ({
    kind: "authorization",
    prefix: Buffer.from(scheme),
    announces: true,
    judge: (hay, _, after) => judgeGenerated(hay, hay.endOfRun(after, QUOTE, 2)),
  }),
);

import { KIB } from "../protocol/limits.js";
import { byteClass, endOfRun } from "./bytes.js";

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
  judge(bytes: Buffer, start: number, after: number): Verdict | undefined;
}

const MAX_SECRET = 16 * KIB;
const ALPHANUMERIC = byteClass(/[A-Za-z0-9]/);

export function undecided(from: number): Verdict {
  return { start: from, end: from, unsure: from };
}

/** A secret that reaches to `end`, unless `found` is false, and that goes on if the output does. */
function verdictOnRun(bytes: Buffer, start: number, end: number, found: boolean): Verdict | undefined {
  if (end < bytes.length) return found ? { start, end } : undefined;
  return found ? { start, end, unsure: end } : undecided(start);
}

/** A known value. One of a few characters, as a typed password may be, counts only as a word of its own. */
export function valueRule(value: string, kind: string): Rule {
  const prefix = Buffer.from(value);
  if (prefix.length >= 4) return { kind, prefix, judge: (_, start, end) => ({ start, end }) };
  const judge: Rule["judge"] = (bytes, start, end) => verdictOnRun(bytes, start, end, !ALPHANUMERIC[bytes[end] ?? 0]);
  return { kind, prefix, startsWord: true, judge };
}

const WORD = byteClass(/[\w-]/);
const DOTTED = byteClass(/[\w.-]/);
const BASE64 = byteClass(/[A-Za-z0-9+/=]/);
const PATH = byteClass(/[\w/]/);

/** Kind, prefixes, the bytes that may follow, and the shape that those must have. */
const TOKENS: [string, string, Uint8Array, RegExp][] = [
  ["github-token", "ghp_ gho_ ghu_ ghs_ ghr_", ALPHANUMERIC, /^.{20}/],
  ["github-token", "github_pat_", WORD, /^.{30}/],
  ["gitlab-token", "glpat- glrt- gldt- glptt-", DOTTED, /^.{20}/],
  ["npm-token", "npm_", ALPHANUMERIC, /^.{36}/],
  ["pypi-token", "pypi-AgE", WORD, /^.{40}/],
  ["aws-access-key", "AKIA ASIA", BASE64, /^[A-Z0-9]{16}$/],
  ["google-api-key", "AIza", WORD, /^.{35}$/],
  ["google-token", "ya29. GOCSPX-", DOTTED, /^.{24}/],
  ["slack-token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", WORD, /^\d.{9}/],
  ["slack-webhook", "hooks.slack.com/services/", PATH, /^.{30}/],
  ["stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", ALPHANUMERIC, /^.{16}/],
  ["api-key", "sk-", WORD, /^(?:(?:ant|proj|svcacct|admin|or)-.{20}|(?=.*\d)(?:.*[-_])?[A-Za-z0-9]{20})/],
  ["api-key", "gsk_ xai- pplx-", ALPHANUMERIC, /^.{40}/],
  ["huggingface-token", "hf_", ALPHANUMERIC, /^.{34}/],
  ["sendgrid-key", "SG.", DOTTED, /^[\w-]{22}\.[\w-]{43}/],
  ["digitalocean-token", "dop_v1_ doo_v1_", ALPHANUMERIC, /^.{64}/],
  ["docker-token", "dckr_pat_", WORD, /^.{24}/],
  ["shopify-token", "shpat_ shpss_", ALPHANUMERIC, /^.{32}/],
  ["vault-token", "hvs.", WORD, /^.{24}/],
  ["age-key", "AGE-SECRET-KEY-1", ALPHANUMERIC, /^.{58}/],
  ["jwt", "eyJ", DOTTED, /^[\w-]{8,}\.ey[\w-]{4,}\.[\w-]{8}/],
];

const tokenRules = TOKENS.flatMap(([kind, prefixes, body, shape]) =>
  prefixes.split(" ").map(
    (prefix): Rule => ({
      kind,
      prefix: Buffer.from(prefix),
      startsWord: true,
      judge(bytes, start, after) {
        let end = endOfRun(bytes, after, body, MAX_SECRET);
        // A full stop after a token ends the sentence.
        if (end < bytes.length) while (end > after && bytes[end - 1] === 0x2e) end--;
        return verdictOnRun(bytes, start, end, shape.test(bytes.toString("latin1", after, end)));
      },
    }),
  ),
);

const USER = byteClass(/[^\0- /:?#"'`<>\\[\]]/);
const PASSWORD = byteClass(/[^\0- /"`<>\\]/);
/** What templates and documentation put in a password's place; or a port, with an `@` somewhere after it. */
const NO_PASSWORD = /^(\$\{.*\}|\$\(.*\)|\$[A-Z_]+|#?\{.*\}|%s|%\(\w+\)s|\*+|\[REDACTED:.*\]|\d+[?#',].*)$/;

const urlRule: Rule = {
  kind: "url-password",
  prefix: Buffer.from("://"),
  announces: true,
  judge(bytes, _, after) {
    const colon = endOfRun(bytes, after, USER, 256);
    if (colon === bytes.length) return undecided(colon);
    if (bytes[colon] !== 0x3a) return undefined;
    const start = colon + 1;
    const reach = endOfRun(bytes, start, PASSWORD, 4 * KIB);
    const rest = bytes.toString("latin1", start, reach);
    const password = rest.slice(0, Math.max(0, rest.lastIndexOf("@")));
    const found = password !== "" && !NO_PASSWORD.test(password);
    const verdict = verdictOnRun(bytes, start, reach, found);
    return verdict && found ? { ...verdict, end: start + password.length } : verdict;
  },
};

const SEPARATOR = byteClass(/[\\"'`:=>,[\] \t]/);
const SPACE = byteClass(/[ \t]/);
const CREDENTIAL = byteClass(/[\w.~+/=:%|-]/);
const REST_OF_LINE = byteClass(/[^\0-\x1f']/);
const SCHEME =
  /^(bearer|basic|token|bot|api-?key|key|negotiate|ntlm|dpop|ssws|jwt|digest|oauth|hawk|aws4-hmac-sha256)$/i;
const PLACEHOLDER = /^(tokens?|header|scheme|auth(entication)?|credentials|your[a-z_-]*|\.+)[.:]?$/i;

/** Without a known scheme before it, a word must look generated, or every `authorization: someVariable` would count. */
function looksGenerated(word: string): boolean {
  return word.length >= 12 && /\d.*\d/.test(word) && !/:\/\/|^[A-Za-z_]\w*(\.[A-Za-z_]+)+$/.test(word);
}

function judgeAuthorization(bytes: Buffer, _: number, after: number): Verdict | undefined {
  const first = endOfRun(bytes, after, SEPARATOR, 16);
  if (first === bytes.length) return undecided(first);
  if (!/[:=]|["'], ?\\?["']/.test(bytes.toString("latin1", after, first))) return undefined;

  const firstEnd = endOfRun(bytes, first, CREDENTIAL, MAX_SECRET);
  const scheme = bytes.toString("latin1", first, firstEnd);
  const known = SCHEME.test(scheme);
  if (!known && looksGenerated(scheme)) return verdictOnRun(bytes, first, firstEnd, true);
  if (firstEnd === bytes.length) return undecided(known ? firstEnd : first);

  const start = endOfRun(bytes, firstEnd, SPACE, 16);
  if (start === firstEnd) return undefined;
  const end = endOfRun(bytes, start, CREDENTIAL, MAX_SECRET);
  const word = bytes.toString("latin1", start, end);
  const hasParameters = known && /^(digest|oauth|hawk|aws4|token)/i.test(scheme) && /^\w+=/.test(word);
  if (hasParameters) return verdictOnRun(bytes, start, endOfRun(bytes, start, REST_OF_LINE, MAX_SECRET), true);
  return verdictOnRun(bytes, start, end, known ? word.length >= 3 && !PLACEHOLDER.test(word) : looksGenerated(word));
}

const authorizationRules = ["uthorization", "UTHORIZATION"].map(
  (prefix): Rule => ({
    kind: "authorization",
    prefix: Buffer.from(prefix),
    announces: true,
    judge: judgeAuthorization,
  }),
);

const LABEL = byteClass(/[A-Z0-9 ]/);
const DASH = byteClass(/-/);
const BLANK = byteClass(/[\s\\]/);
const KEY_END = Buffer.from("-----END ");
/** What may stand between two lines of a key: the headers of an encrypted one, or what a log puts before each line. */
const MAX_FILLER = 200;

/** The end of `RSA PRIVATE KEY-----`. */
function endOfLabel(bytes: Buffer, from: number): number {
  return endOfRun(bytes, endOfRun(bytes, from, LABEL, 40), DASH, 5);
}

/** Follows the key's base64 rather than waiting for its last line, which a cut-off key or source code never brings. */
function judgePrivateKey(bytes: Buffer, start: number, after: number): Verdict | undefined {
  const body = endOfLabel(bytes, after);
  if (!/PRIVATE KEY( BLOCK)?-----$/.test(bytes.toString("latin1", after, body))) {
    return body === bytes.length ? undecided(start) : undefined;
  }
  let end = start;
  let keyEnd = body;
  let onlyBlanks = true;
  let at = body;
  while (at - keyEnd < MAX_FILLER && at - start < 2 * MAX_SECRET) {
    if (at === bytes.length) return { start, end, unsure: at };
    const next = endOfRun(bytes, at, BASE64, MAX_SECRET);
    if (next > at) {
      // The last letter of an escaped line break is no part of the key.
      const length = next - at - Number(bytes[at - 1] === 0x5c);
      const endsLine = bytes[next] !== 0x20 && BLANK[bytes[next] ?? 0] === 1;
      const isKey: boolean = length >= 32 || (onlyBlanks && length >= 2 && endsLine);
      if (isKey) end = keyEnd = next;
      if (next === bytes.length) return { start, end, unsure: isKey ? next : at };
      onlyBlanks = isKey || (onlyBlanks && length === 0);
      at = next;
    } else if (bytes[at] === 0x2d && KEY_END.equals(bytes.subarray(at, at + KEY_END.length))) {
      return verdictOnRun(bytes, start, endOfLabel(bytes, at + KEY_END.length), end > start);
    } else if (!BLANK[bytes[at++] as number]) onlyBlanks = false;
  }
  if (at === bytes.length) return { start, end, unsure: at };
  return { start, end };
}

export const BUILT_IN_RULES: Rule[] = [
  ...tokenRules,
  urlRule,
  ...authorizationRules,
  { kind: "private-key", prefix: Buffer.from("-----BEGIN "), judge: judgePrivateKey },
];

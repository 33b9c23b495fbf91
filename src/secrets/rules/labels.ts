// Secrets with no format of their own, known by the name that they are the value of, in any common syntax.
// The scanner finds a stem such as `oken`. From there the rule reads on to the end of the name, over the link to the
// value (`": "`, ` => '`, `>`), and back to the name's start. Name and link then say how much the value has to prove.
import { byteClass } from "../../text/bytes.js";
import { cached } from "../cached.js";
import { type Secrecy, secrecyOf } from "../secret-names.js";
import { type Haystack, LOOK_BEHIND } from "./haystack.js";
import {
  ALPHANUMERIC,
  announcedBy,
  GENERIC,
  isWordShorter,
  type Rule,
  unlessCutShort,
  type Verdict,
  verdictOnRun,
} from "./rule.js";
import { type Expectation, judgeValue } from "./value.js";

/** Every secret's name holds one. A word that is common in logs is known by a rarer part, with what stands next to it. */
const STEMS = [
  "oken OKEN cret CRET",
  "ssw SSW phra PHRA _pas -pas .pas epas ypas bpas hpas rpas Pass _PAS ASS= ASS: ass= ass: pwd Pwd PWD _PW _pw dPW pw: pw= PW: PW= SWD swd dpw tpw spas lpas npas sscod SSCOD",
  "_ke -ke .ke ey= ey: pik ssk etk tek ppk thk ivk onke Key KEY",
  "uth= uth: Auth AUTH denti DENTI creds CREDS _PAT _pat earer EARER psk PSK _sal _SAL",
]
  .flatMap((stems) => stems.split(" "))
  .concat('ASS"', 'ass"', "ass'", "ass =", 'uth"', "uth'", "uth\\", "uth =");

const REST_OF_NAME = byteClass(/[\w-]/);
const NAME = byteClass(/[\w.-]/);
const CLOSES_NAME = byteClass(/[\\"'`\]]/);
const BLANK = byteClass(/[ \t]/);
const STARTS_LINK = byteClass(/[=:<>,()?!|{[o\r\nVv]/);
/** In code a bare name mostly stands next to one of these. Only a string or a `value` field after it makes a link. */
const IN_CALL = byteClass(/[,()]/);
const AFTER_CALL_SIGN = byteClass(/[\\"'`Vv\s]/);
const OBJECT_MEMBER = /^(?:this|self|\w)\./;
const MAX_LINK = 128;
const MAX_LEAD = 64;
const SHORTEST: Record<Secrecy, number> = { password: 6, token: 8, possible: 16 };

const QUOTE = /\\{0,3}["'`]/.source;
const ASSIGNS = /(?::? ?&?[Ss]tr(?:ing)? ?|\[\d*\] ?|\d(?=: ))?(?:[:?!]?={1,3}>?|:-(?=[\w$"'])|:(?!:))/.source;
/** As in Terraform's outputs and plans, and in Azure's parameter files. */
const WRAPPED_VALUE = /": ?\{\s*(?:"(?:sensitive|type)": ?"?\w+"?,\s*)*"value": ?/.source;
const LINK = new RegExp(
  `^(?:${[
    // A record with the name in one field and the value in the next: Kubernetes, ECS, a HAR file, .NET's XML.
    String.raw`((?:${QUOTE})?,?\s+(?:${QUOTE})?[Vv]alue(?:${QUOTE})? ?[:=] ?|",\\?"[Vv]alue\\?":|${WRAPPED_VALUE})`,
    // An assignment, with the value on the same line or indented on the next.
    String.raw`((?:${QUOTE})?\]?[ \t]*${ASSIGNS}(?:[ \t]*(?:[|>]-?)?\r?\n[ \t]+|[ \t]*(?:&[a-z][\w-]* (?=\S))?)(?:[[bru@$](?=${QUOTE})|""(?=")|''(?='))?)`,
    // An argument, or a default.
    String.raw`((?:${QUOTE} ?,[ \t]*|\(|(?:${QUOTE}[)\]])? ?(?:\|\||\?\?|or) ?|"\s*\{\s+default\s*= ?)(?=${QUOTE}))`,
    // An XML element, or an entry of a property list.
    String.raw`((?:"| \w+="\w*"|<\/key>\s*<string)?>(?!@)(?:<!\[CDATA\[)?)`,
    // A space, a sentence, or the rule between the cells of a table.
    String.raw`([ \t]+(?:is:? |(?:\||\xe2\x94\x82) +)?)`,
  ].join("|")})(${QUOTE})?`,
);

/** Of the forms, the one that the link has holds its text. It has none of them before an argument. */
interface Link extends Record<"field" | "assignment" | "element" | "blank", string | undefined> {
  quote: string;
  /** Where the value starts. */
  end: number;
}

/** Kinds that say more than that it is a secret, by name. */
const KINDS: [RegExp, string][] = [
  [/^x-api-key$/i, "api-key"],
  [/^_authToken$/, "npm-token"],
  [/secret_?access_?key$/i, "aws-secret-key"],
  [/^(?:aws_session_token|SessionToken)$/i, "aws-session-token"],
  [/^(?:Account|SharedAccess)Key$/, "azure-key"],
  [/^client-key-data$/, "private-key"],
];

const meaningOf = cached(4096, (name) => ({
  secrecy: secrecyOf(name),
  kind: KINDS.find(([pattern]) => pattern.test(name))?.[1] ?? GENERIC,
  isVariable: /^[A-Z_][A-Z\d_]*$/.test(name),
}));

/** Most mentions of a secret's name have no value, and are turned down here before any string is made. */
function mayLink(hay: Haystack, nameEnd: number): boolean {
  const closed = hay.endOfRun(nameEnd, CLOSES_NAME, 5);
  const next = hay.endOfRun(closed, BLANK, MAX_LINK);
  if (next === nameEnd && IN_CALL[hay.bytes[next] as number] === 1) {
    const after = hay.endOfRun(next + 1, BLANK, MAX_LINK);
    return after === hay.length || AFTER_CALL_SIGN[hay.bytes[after] as number] === 1;
  }
  return next === hay.length || STARTS_LINK[hay.bytes[next] as number] === 1 || (closed === nameEnd && next > closed);
}

function linkAt(hay: Haystack, nameEnd: number): Link | undefined {
  const match = LINK.exec(hay.text(nameEnd, nameEnd + MAX_LINK));
  if (!match) return undefined;
  const [{ length }, field, assignment, , element, blank, quote = element ? ">" : ""] = match;
  return { end: nameEnd + length, field, assignment, element, blank, quote };
}

function judgeLabel(hay: Haystack, stem: number): Verdict | undefined {
  const nameEnd = hay.endOfRun(stem + 2, REST_OF_NAME, 48);
  if (!mayLink(hay, nameEnd)) return undefined;
  const link = linkAt(hay, nameEnd);
  return (link && judgeLinked(hay, nameEnd, link)) ?? unlessCutShort(hay, nameEnd + MAX_LINK);
}

function judgeLinked(hay: Haystack, nameEnd: number, link: Link): Verdict | undefined {
  if (isWordShorter(hay, link.end, SHORTEST.password)) return undefined;
  const written = hay.runBefore(nameEnd, NAME);
  const lead = hay.before(nameEnd, Math.min(written.length + MAX_LEAD, LOOK_BEHIND)).slice(0, -written.length);
  const name = fullName(written, lead);
  const expected = name && expectationOf(name, lead, link);
  const verdict = expected ? judgeValue(hay, link.end, expected) : undefined;
  if (verdict) verdict.kind = meaningOf(written).kind;
  return verdict;
}

/** A word that is too common to count by itself may be settled by what comes before it. */
function fullName(written: string, lead: string): string | undefined {
  if (/^-*pwd$/i.test(written)) return written !== "PWD" || lead.endsWith(";") ? `${written}_password` : undefined;
  if (!/^(?:this\.|\w\.)?[Kk]ey$/.test(written)) return written;
  if (/[?&]$/.test(lead)) return "query_key";
  const name = `${/[A-Za-z]+ $/.exec(lead)?.[0] ?? ""}${written}`;
  return /(?:api|access|secret|private|signing|encryption|master|license|app|auth|unseal|recovery).key$/i.test(name)
    ? name
    : undefined;
}

function expectationOf(name: string, lead: string, link: Link): Expectation | undefined {
  const { secrecy, isVariable } = meaningOf(name);
  const { field, assignment, element, blank, quote } = link;
  if (secrecy === undefined) return undefined;
  // A test runner's verdict; and a part of a path, an image or an ARN, followed by its line, tag or next part.
  if (name === "PASS" && !assignment?.includes("=")) return undefined;
  const isPart = quote === "" && (assignment === ":" || blank !== undefined) && /[/:]/.test(lead.slice(-1));
  if (isPart && (secrecy !== "password" || lead.endsWith("/"))) return undefined;
  if (element !== undefined && !/[<>":]/.test(lead.slice(-1))) return undefined;

  const isFlag = name.startsWith("-");
  const isPassword = secrecy === "password";
  const shortest = SHORTEST[secrecy];
  if (blank !== undefined) {
    // A flag, SQL, Redis's settings and `.netrc` put a value there. Anything else is likely a sentence or a table.
    if (
      isFlag ||
      (isPassword && (quote !== "" || /^(?:requirepass|rootpw|bindpw)$/.test(name) || /\blogin\s+\S+\s+$/.test(lead)))
    ) {
      return { quote, shortest, chosen: isPassword, literal: true, prose: false };
    }
    return { quote, shortest: isPassword ? 12 : 16, chosen: false, literal: false, prose: true };
  }
  const isPair =
    (assignment?.trimEnd() === "=" || assignment === ":-") &&
    (isVariable || isFlag || /^[\s;?&"']?$/.test(lead.slice(-1)));
  const isSetting = isPair || (assignment?.includes("\n") === false && (isPassword || startsLine(lead)));
  const literal = (isSetting && !OBJECT_MEMBER.test(name)) || field !== undefined || element !== undefined;
  const ownLine = literal && isSetting && startsLine(lead);
  const mayBeChosen = isPassword || (isVariable && secrecy === "token");
  const chosen = mayBeChosen && (literal || (quote !== "" && (assignment !== undefined || isVariable)));
  return { quote, shortest: chosen ? shortest : Math.max(shortest, 12), chosen, literal, prose: false, ownLine };
}

/** Only a byte order mark, indentation, a comment's or a list's sign, and what a diff or `grep -n` adds come before. */
function startsLine(lead: string): boolean {
  return /^(?:\S*\d:|\s*\d+\t)?[\0\x80-\xff \t#>+-]*$/.test(lead.slice(lead.lastIndexOf("\n") + 1));
}

export const LABEL_RULES = announcedBy(STEMS, GENERIC, judgeLabel);

/** A known value that is an everyday word, and so is a secret only as the value of its own variable. */
export function namedValueRule(name: string, value: string, kind: string): Rule {
  const judgeWord = (hay: Haystack, start: number): Verdict | undefined => {
    const word = hay.text(start, start + value.length);
    const end = start + word.length;
    if (!value.startsWith(word)) return undefined;
    return verdictOnRun(hay, start, end, word === value && !ALPHANUMERIC[hay.bytes[end] ?? 0]);
  };
  const judge: Rule["judge"] = (hay, _, after) => {
    const link = linkAt(hay, after);
    return (link && judgeWord(hay, link.end)) ?? unlessCutShort(hay, after + MAX_LINK);
  };
  return { kind, prefix: Buffer.from(name), announces: true, startsWord: true, judge };
}

import { KIB } from "../../protocol/limits.js";
import { byteClass } from "../bytes.js";
import { type Rule, undecided, verdictOnRun } from "./rule.js";

const COLON = 0x3a;
const USER = byteClass(/[^\0- /:?#"'`<>\\[\]]/);
const PASSWORD = byteClass(/[^\0- /"`<>\\]/);
/** What templates and documentation put in a password's place; or a port, with an `@` somewhere after it. */
const NO_PASSWORD = /^(\$\{.*\}|\$\(.*\)|\$[A-Z_]+|#?\{.*\}|%s|%\(\w+\)s|\*+|\[REDACTED:.*\]|\d+[?#',].*)$/;

/** The password in `scheme://user:password@host`. */
export const URL_RULE: Rule = {
  kind: "url-password",
  prefix: Buffer.from("://"),
  announces: true,
  judge(hay, _, after) {
    const colon = hay.endOfRun(after, USER, 256);
    if (colon === hay.length) return undecided(colon);
    if (hay.bytes[colon] !== COLON) return undefined;
    const start = colon + 1;
    const reach = hay.endOfRun(start, PASSWORD, 4 * KIB);
    const rest = hay.text(start, reach);
    const password = rest.slice(0, Math.max(0, rest.lastIndexOf("@")));
    const found = password !== "" && !NO_PASSWORD.test(password);
    const verdict = verdictOnRun(hay, start, reach, found);
    if (verdict && found) verdict.end = start + password.length;
    return verdict;
  },
};

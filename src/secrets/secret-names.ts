const SECRET_WORD =
  /^(.*(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|ACCESSKEY|SECRETKEY|PRIVATEKEY)|SECRETS|CREDENTIALS?)$/;
const PASSWORD_ENDING =
  /(PASSWORD|PASSWD|PASSPHRASE|(^|_)(SSH|REQUIRE|STORE|KEY|DB|PG|MYSQL|MONGO|REDIS|SMTP|MAIL|FTP|BIND|USER|ADMIN|ROOT)?(PASS|PW)|(^|_)(PSWD|PASSCODE)|_PWD)$/;
/** Says which password it is, as in `DB_PASSWORD_PROD`. */
const STAGE = /(?<=PASSWORD)_(PROD|PRODUCTION|LIVE|STAGE|STAGING|QA|UAT|TEST|DEV|DEVELOPMENT|LOCAL|OLD|NEW)$/;
const HARMLESS_PASS = /(^|_)(FASTCGI|UWSGI|SCGI|RENDER|FIRST|SECOND|LOW|HIGH|BAND)_PASS$/;
/** Too common to count anywhere but at the end of a name: `DB_PASS`, but not `PASS_THROUGH`. */
const SECRET_ENDING = /(^|_)(AUTH|AUTHORIZATION|PAT|COOKIE|CREDS|JWT|PSK|BEARER|WEBHOOK(_URL)?)$/;
const KEY_ENDING = /(^|_|APP|AUTH|ENCRYPTION|LICENSE|MASTER|PRIV)KEY$|_KEY_DATA$|_SALT$/;
const SECRET_KEY = /(^|_)(API|ACCESS|PRIVATE|SECRET|SIGNING|ENCRYPTION|MASTER)_KEYS?(_|$)/;
/** The variable says something about a secret, and is not one. */
const ABOUT_A_SECRET =
  /_(PATH|FILE|FILENAME|DIR|DIRECTORY|URL|URI|ENDPOINT|HOST|SOCK|SOCKET|ID|IDS|UID|UUID|ARN|REF|NAME|USER|USERNAME|TYPE|HEADER|PREFIX|LENGTH|LIMIT|COUNT|TTL|TIMEOUT|EXPIRY|EXPIRATION|ENABLED|REQUIRED|COMMAND|CMD|HELPER|PROVIDER|BACKEND|STORE|METHOD|MODE|POLICY|PROMPT|ALGORITHM|VERSION|REGION|ISSUER|AUDIENCE|ADDRESS|PATTERN|REGEXP?|CHARS|CHECKSUM|FINGERPRINT|SHA)$/;
const HARMLESS_KEY =
  /(^|_)(PUBLIC|PUB|PUBLISHABLE|SITE|HOST|CACHE|SORT|PRIMARY|FOREIGN|PARTITION|ROW|RANGE|OBJECT|FILE|ROUTING|DEDUPE?|IDEMPOTENCY|SOCKET)_KEY$/;
/** A caller has to hand these back to go on, and alone they open nothing. */
const HARMLESS_TOKEN =
  /(^|_)(NEXT|PAGE|PAGINATION|CONTINUATION|STARTING|SYNC|RESUME|FORWARD|BACKWARD|IDEMPOTENCY|CSRF|XSRF|PUBLIC(_KEY)?)_?TOKEN$/;
const HARMLESS_VARIABLE = /^(GPG_KEY|GOOGLE_APPLICATION_CREDENTIALS|(INIT|OLD)_PWD)$/;

/**
 * What a name says of its value. A `password` may be one that a person chose, a `token` is issued by a program,
 * and `possible` is a name such as `PROJECT_KEY`, which holds something else just as often.
 */
export type Secrecy = "password" | "token" | "possible";

/** Names are judged by whole words, in any case and style. */
export function secrecyOf(name: string): Secrecy | undefined {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .toUpperCase()
    .split(/[^A-Z]+/)
    .filter(Boolean);
  const plain = words.join("_");
  if (HARMLESS_KEY.test(plain) || HARMLESS_TOKEN.test(plain) || HARMLESS_VARIABLE.test(plain)) return undefined;
  if (/^GIT_CONFIG_KEY_\d+$/.test(name)) return undefined;
  if (HARMLESS_PASS.test(plain)) return undefined;
  if (PASSWORD_ENDING.test(plain.replace(STAGE, ""))) return "password";
  if (SECRET_ENDING.test(plain) || SECRET_WORD.test(words.at(-1) ?? "")) return "token";
  if (ABOUT_A_SECRET.test(plain)) return undefined;
  if (SECRET_KEY.test(plain)) return "token";
  return KEY_ENDING.test(plain) || words.some((word) => SECRET_WORD.test(word)) ? "possible" : undefined;
}

export function isSecretName(name: string): boolean {
  return secrecyOf(name) !== undefined;
}

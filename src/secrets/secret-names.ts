const SECRET_WORD =
  /^(.*(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|ACCESSKEY|SECRETKEY|PRIVATEKEY)|SECRETS|CREDENTIALS?)$/;
/** Too common to count anywhere but at the end of a name: `DB_PASS`, but not `PASS_THROUGH`. */
const SECRET_ENDING = /(^|_)(KEY|PASS|SSHPASS|AUTH|AUTHORIZATION|PAT|COOKIE|CREDS|JWT|WEBHOOK(_URL)?)$|_PWD$/;
const SECRET_KEY = /(^|_)(API|ACCESS|PRIVATE|SIGNING|ENCRYPTION|MASTER)_KEYS?(_|$)/;
/** The variable says something about a secret, and is not one. */
const ABOUT_A_SECRET =
  /_(PATH|FILE|FILENAME|DIR|DIRECTORY|URL|URI|ENDPOINT|HOST|SOCK|SOCKET|ID|ARN|NAME|USER|USERNAME|TYPE|HEADER|PREFIX|LENGTH|LIMIT|COUNT|TTL|TIMEOUT|EXPIRY|EXPIRATION|ENABLED|REQUIRED|COMMAND|CMD|HELPER|PROVIDER|BACKEND|STORE|METHOD|MODE|POLICY|PROMPT|ALGORITHM|VERSION|REGION|ISSUER|AUDIENCE)$/;
const HARMLESS =
  /(^|_)(PUBLIC|PUB|PUBLISHABLE|CACHE|SORT|PRIMARY|PARTITION|IDEMPOTENCY)_KEY$|^(GPG_KEY|GOOGLE_APPLICATION_CREDENTIALS|(INIT|OLD)_PWD)$/;

/** Whether a variable of this name holds a secret. Names are judged by whole words, in any case and style. */
export function isSecretName(name: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .toUpperCase()
    .split(/[^A-Z]+/)
    .filter(Boolean);
  const plain = words.join("_");
  if (HARMLESS.test(plain) || /^GIT_CONFIG_KEY_\d+$/.test(name)) return false;
  if (SECRET_ENDING.test(plain)) return true;
  return !ABOUT_A_SECRET.test(plain) && (SECRET_KEY.test(plain) || words.some((word) => SECRET_WORD.test(word)));
}

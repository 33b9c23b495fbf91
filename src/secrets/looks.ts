// What a value looks like: made by a generator, chosen by a person as a password, or standing in for a secret.
// Entropy cannot tell `getAccessToken` from `Vt7rKq2mXw9zLb` at that length. How often a text breaks the habits of
// words and identifiers can.

/** For each letter from a to z, those that commonly follow it: 97% of the pairs in words of code and its manuals. */
const FOLLOWERS =
  "bcdfgiklmnprstuvwy aceilorsuy acehiklorstu adeilorsuy abcdefgilmnopqrstvwxy aefilortuy aeghilnorsu aeiortu " +
  "abcdefglmnoprstvxz aeosu eis adefilopstuy abeimopsu acdefgiklnostuvy abcdfgiklmnoprstuvw aehiloprstuy u " +
  "acdefgiklmnoprstuvy acefhiklopstuwy acdefhiloprstuy abcdefgilmnprst aeio adehinors aceipt imnpst e";
const COMMON_AFTER = FOLLOWERS.split(" ").map((letters) =>
  [...letters].reduce((bits, letter) => bits | (1 << letter.charCodeAt(0)), 0),
);

const HEXADECIMAL = /^(?=[\d-]*[a-f])(?=\D*\d)[\da-f-]+$/i;
/** ASCII's punctuation, without what joins the words of a name or a path. */
const ODD_SYMBOLS = " !\"#$%&'()*+,;<=>?@[\\]^`{|}~";
const SAMPLE = 128;

const isLower = (code: number): boolean => code >= 0x61 && code <= 0x7a;
const isLetter = (code: number): boolean => isLower(code | 0x20);
const isDigit = (code: number): boolean => code >= 0x30 && code <= 0x39;

/** How much the neighbours in a text differ from those in words: about 0.1 a character there, and 0.6 in random text. */
function oddness(text: string): number {
  let sum = 0;
  for (let at = 1; at < Math.min(text.length, SAMPLE); at++) {
    const first = text.charCodeAt(at - 1);
    const second = text.charCodeAt(at);
    if (!isLetter(first) || !isLetter(second)) {
      if ((isLetter(first) && isDigit(second)) || (isDigit(first) && isLetter(second))) sum++;
      else if (ODD_SYMBOLS.includes(text.charAt(at))) sum += 0.5;
    } else if (isLower(first) && !isLower(second)) sum += isLower(text.charCodeAt(at - 2)) ? 0.4 : 1;
    else if (!(((COMMON_AFTER[(first | 0x20) - 0x61] as number) >> second) & 1)) sum++;
  }
  return sum;
}

export function looksGenerated(value: string): boolean {
  if (value.length >= 16 && HEXADECIMAL.test(value.slice(0, SAMPLE))) return true;
  // The cap lets a random part count beside a long readable prefix.
  return oddness(value) >= Math.max(3, Math.min(value.length, 40) * 0.28);
}

/**
 * As a password manager makes them, with symbols anywhere. Those can spell code or a template by chance, so only the
 * letters and digits between them are judged.
 */
export function looksScrambled(value: string): boolean {
  const runs = value.slice(0, SAMPLE).match(/[A-Za-z\d]{2,}/g) ?? [];
  const pairs = runs.reduce((sum, run) => sum + run.length - 1, 0);
  return runs.length > 1 && runs.reduce((sum, run) => sum + oddness(run), 0) >= Math.max(4, pairs * 0.35);
}

/** As `Summer2024`, `p@ssw0rd` or a phrase of four words, and not as a word or an identifier such as `Uint8Array`. */
export function looksChosen(value: string): boolean {
  if (/^[a-z]{3,}(?:-[a-z]{3,}){3,}$/i.test(value)) return !/pass|token|secret|key/i.test(value);
  return /[a-z]/i.test(value) && /\d[!-/:-@_]*$|\d{3}|^\d|[a-z][013][a-z]|[a-z\d][!#$%^&*]|@./i.test(value);
}

const TEMPLATE = /\$[{(][\w ]|\{\{|#\{|<%|^\{\w*\}$|^\$[A-Za-z_]+\d?$|^%(\(\w+\))?[a-z]$|^%\w+%$|^<.*>$|^\[.*\]$/;
const FILLER =
  /\*{3}|x{5}|\.{3}|your|example|placeholder|redacted|change[_-]?(me|this|it)|replace|dummy|abcdefghijklmnopqrstuvwxyz/i;
/** Nothing but words about secrets and tests, as `my-api-key2` has; or a schoolbook run. */
const STAND_IN =
  /^(?:pass(?:word|wd|phrase)?|pwd?|secret|token|api|key|access|auth|user(?:name)?|db|my|some|the|here|test|fake|sample|foo|ba[rz]|[\W_])*.?$|^(?:abc|xyz|123|undefined|null|none|nil)$|^(.)\1*$/i;

/** What templates, manuals and tests put in a secret's place. */
export function isPlaceholder(value: string): boolean {
  const sample = value.slice(0, SAMPLE);
  return STAND_IN.test(sample) || (/\W/.test(sample) && TEMPLATE.test(sample)) || isFiller(sample);
}

export function isFiller(value: string): boolean {
  return FILLER.test(value.slice(0, SAMPLE));
}

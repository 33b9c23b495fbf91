import { createHash, randomBytes } from "node:crypto";

/** No vowels, so that no id spells a word, and no characters that look alike. */
const LETTERS = "bcdfghjkmnpqrstvwxz";
const ALPHABET = `${LETTERS}23456789`;
const LENGTH = 10;

/**
 * A call's id gives the same job id to each keeper, by which the next one finds what that call launched.
 * It starts with a letter, so that nothing reads it as a number.
 */
export function jobIdFor({ scope, callId }: { scope: string; callId?: string }): string {
  const bytes =
    callId === undefined ? randomBytes(2 * LENGTH) : createHash("sha256").update(`${scope}\0${callId}`).digest();
  let id = "";
  for (let at = 0; at < LENGTH; at++) {
    const choices = at === 0 ? LETTERS : ALPHABET;
    id += choices.charAt(bytes.readUInt16BE(2 * at) % choices.length);
  }
  return id;
}

import { randomInt } from "node:crypto";

/** No vowels, so that no id spells a word, and no characters that look alike. */
const LETTERS = "bcdfghjkmnpqrstvwxz";
const ALPHABET = `${LETTERS}23456789`;
const LENGTH = 10;

/** It starts with a letter, so that nothing reads it as a number. */
export function newJobId(): string {
  let id = LETTERS.charAt(randomInt(LETTERS.length));
  while (id.length < LENGTH) id += ALPHABET.charAt(randomInt(ALPHABET.length));
  return id;
}

const SHOWN_CHARACTERS = 120;

/** Thrown at the first part of a command that the allowlist does not cover. */
export class Miss extends Error {
  constructor(part: string, reason: string) {
    const shown = part.length > SHOWN_CHARACTERS ? `${part.slice(0, SHOWN_CHARACTERS)}…` : part;
    super(`\`${shown.trim()}\` ${reason}`);
  }
}

export function unreadable(part: string): Miss {
  return new Miss(part, "is shell syntax whose effect cannot be decided from its text");
}

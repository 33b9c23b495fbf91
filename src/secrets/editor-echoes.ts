const SHORTEST_HIDDEN_PREFIX = 4;
const LONGEST_EDITED_INPUT = 128;

/** A line editor echoes for itself: it may redraw the line after each character, and it breaks it where it wraps. */
export function editorEchoesOf(typed: string): string[] {
  const echoes: string[] = [];
  for (let length = 1; length < typed.length && typed.length <= LONGEST_EDITED_INPUT; length++) {
    if (length >= SHORTEST_HIDDEN_PREFIX) echoes.push(typed.slice(0, length));
    echoes.push(`${typed.slice(0, length)} \r${typed.slice(length)}`);
  }
  return echoes;
}

import { HawserError } from "../protocol/errors.js";

/** What a program has asked of its terminal's keyboard. */
export interface Modes {
  applicationCursor: boolean;
  applicationKeypad: boolean;
  bracketedPaste: boolean;
}

// The bits of xterm's modifier parameter.
const SHIFT = 1;
const META = 2;
const CONTROL = 4;

/** A table from lower-case names, where one entry may list several. */
function named<Value>(entries: Record<string, Value>): Map<string, Value> {
  return new Map(Object.entries(entries).flatMap(([names, value]) => names.split(" ").map((name) => [name, value])));
}

const MODIFIERS = named({ "s shift": SHIFT, "m meta alt option": META, "c ctrl control": CONTROL });
const CHARACTERS = named({
  "enter return": "\r",
  tab: "\t",
  "escape esc": "\x1b",
  space: " ",
  "bspace backspace": "\x7f",
});
const CURSOR_KEYS = named({
  "up arrowup": "A",
  "down arrowdown": "B",
  "right arrowright": "C",
  "left arrowleft": "D",
  home: "H",
  end: "F",
});
const FIRST_FUNCTION_KEYS = named({ f1: "P", f2: "Q", f3: "R", f4: "S" });
const NUMBERED_KEYS = named({
  "insert ins ic": 2,
  "delete del dc": 3,
  "pageup pgup ppage": 5,
  "pagedown pgdn pgdown npage": 6,
  ...{ f5: 15, f6: 17, f7: 18, f8: 19, f9: 20, f10: 21, f11: 23, f12: 24 },
});
const CONTROL_SYMBOLS = named({ "2": 0, "3": 27, "4": 28, "5": 29, "6": 30, "7 - /": 31, "8 ?": 127 });

/** The bytes that a keyboard would send for these keys, named as tmux names them or in long form (`Ctrl+C`). */
export function encodeKeys(names: readonly string[], modes: Partial<Modes> = {}): Buffer {
  return Buffer.from(names.map((name) => encodeKey(name, modes) ?? refuse(name)).join(""));
}

/** Text as a paste, in brackets if the program asked for them. */
export function encodePaste(text: string, modes: Partial<Modes> = {}): Buffer {
  if (!modes.bracketedPaste) return Buffer.from(text);
  // A visible stand-in for the escape: deleting the marker could join its neighbours into a new one.
  return Buffer.from(`\x1b[200~${text.replace(/(?:\x1b\[|\x9b)(?=0*201~)/g, "␛[")}\x1b[201~`);
}

function encodeKey(name: string, modes: Partial<Modes>): string | undefined {
  const parts = name.replace(/^\^(?=.)/, "C-").split(/(?<=[a-z])[-+](?=.)/i);
  const key = parts.pop() ?? "";
  let modifiers = 0;
  for (const part of parts) {
    const modifier = MODIFIERS.get(part.toLowerCase());
    if (!modifier) return undefined;
    modifiers |= modifier;
  }
  if ([...key].length !== 1) return encodeNamedKey(key.toLowerCase().replace(/[ _]/g, ""), modifiers, modes);
  // `Alt+B` names the key as it is labelled, and tmux's `M-B` the capital.
  return encodeCharacter(name.endsWith(`+${key}`) ? key.toLowerCase() : key, modifiers);
}

function encodeNamedKey(key: string, modifiers: number, modes: Partial<Modes>): string | undefined {
  if (key === "btab" || key === "backtab") return encodeCharacter("\t", modifiers | SHIFT);
  const character = CHARACTERS.get(key);
  if (character) return encodeCharacter(character, modifiers);

  const number = NUMBERED_KEYS.get(key);
  if (number) return modifiers ? `\x1b[${number};${modifiers + 1}~` : `\x1b[${number}~`;

  const letter = CURSOR_KEYS.get(key) ?? FIRST_FUNCTION_KEYS.get(key);
  if (letter && modifiers) return `\x1b[1;${modifiers + 1}${letter}`;
  if (letter) return CURSOR_KEYS.has(key) && !modes.applicationCursor ? `\x1b[${letter}` : `\x1bO${letter}`;

  const pad = /^kp([-+*/.\d]|enter)$/.exec(key)?.[1]?.replace("enter", "\r");
  if (!pad) return undefined;
  if (!modes.applicationKeypad) return encodeCharacter(pad, modifiers & META);
  return `${modifiers & META ? "\x1b" : ""}\x1bO${String.fromCharCode(pad.charCodeAt(0) + 64)}`;
}

function encodeCharacter(character: string, modifiers: number): string | undefined {
  let text: string | undefined = character;
  if (modifiers & SHIFT) text = character === "\t" ? "\x1b[Z" : character.toUpperCase();
  if (modifiers & CONTROL) text = withControl(text);
  return text !== undefined && modifiers & META ? `\x1b${text}` : text;
}

function withControl(text: string): string | undefined {
  if (text === "\x7f") return "\b";
  if (text.charCodeAt(0) < 32) return text;
  const code = /^[ @-~]$/.test(text) ? text.charCodeAt(0) & 31 : CONTROL_SYMBOLS.get(text);
  return code === undefined ? undefined : String.fromCharCode(code);
}

function refuse(name: string): never {
  throw new HawserError(
    "invalid_params",
    `Unknown key ${JSON.stringify(name)}, so nothing was sent. Keys are Enter, Tab, BTab, Escape, Space, BSpace, Up, Down, ` +
      "Left, Right, Home, End, PageUp, PageDown, Insert, Delete, F1 to F12, KP0 to KP9, KPEnter and single characters, " +
      "with C-, M- or S- in front. Send text as `literal`.",
  );
}

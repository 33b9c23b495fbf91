import type { RE2JS } from "re2js";
import { CR, characterLength, LF } from "./bytes.js";

type Dfa = ReturnType<RE2JS["re2"]>["dfa"];

interface State {
  isMatch: boolean;
}

interface Place {
  at: number;
  row: number;
}

// As re2js numbers them.
const BEGINS_TEXT_AND_LINE = 5;
const END_OF_TEXT = -1;
const UNANCHORED = 0;

/** The columns of the table: one that stays empty, one for the end of a line, and one for each class of characters. */
const CLOSER_LOOK = 0;
const LINE_END = 1;
const FIRST_CLASS = 2;

/** An entry of the table is the offset of the next state's row, or one of these. */
const UNKNOWN = 0;
const MAY_MATCH = -1;

const MAX_ENTRIES = 1 << 20;

/**
 * Finds the lines in which a pattern may match, at one look-up for each byte.
 * It is re2js's own automaton, with the steps that it has taken copied into a flat table, which is several times as fast.
 */
export class Automaton {
  readonly #dfa: Dfa;
  readonly #width: number;
  readonly #columns: Int32Array;
  /** The first row is left empty, since its offset stands for an unknown step. */
  readonly #states: (State | undefined)[] = [undefined];
  readonly #rows = new Map<State, number>();
  readonly #start: number;
  #table = new Int32Array(0);

  constructor(compiled: RE2JS) {
    const { dfa, prog } = compiled.re2();
    this.#dfa = dfa;
    this.#width = FIRST_CLASS + dfa.numClasses;
    this.#columns = new Int32Array(256).map((_, byte) => {
      if (byte === LF) return LINE_END;
      return byte < 0x80 && !isControl(byte) ? FIRST_CLASS + dfa.runeClass(byte) : CLOSER_LOOK;
    });
    this.#start = this.#rowOf(dfa.makeState([prog.start], BEGINS_TEXT_AND_LINE, []));
  }

  /**
   * An offset in the first of the lines from `from` to `to` that may hold a match, or -1.
   * It does not judge a line with a control character, or one with any but ASCII unless `isUtf8`: such a line may.
   */
  find(bytes: Buffer, from: number, to: number, isUtf8: boolean): number {
    const place = { at: from, row: this.#start };
    if (place.row === MAY_MATCH) return from;
    while (takeKnownSteps(place, bytes, to, this.#table, this.#columns) < to) {
      const byte = bytes[place.at] as number;
      if (byte >= 0x80 && !isUtf8) return place.at;
      const endsLine = byte === CR && (bytes[place.at + 1] ?? LF) === LF;
      if (!endsLine) place.row = this.#step(place.row, codePointAt(bytes, place.at));
      if (place.row === MAY_MATCH) return place.at;
      place.at += characterLength(byte);
    }
    return bytes[to - 1] !== LF && this.#step(place.row, LF) === MAY_MATCH ? to - 1 : -1;
  }

  #step(row: number, character: number): number {
    const endsLine = character === LF;
    if (!endsLine && isControl(character)) return MAY_MATCH;
    const characterClass = endsLine ? this.#dfa.numClasses : this.#dfa.runeClass(character);
    const entry = row + (endsLine ? LINE_END : FIRST_CLASS + characterClass);
    if (this.#table[entry] === UNKNOWN) {
      const state = this.#states[row / this.#width];
      const after: State | null = this.#dfa.step(state, characterClass, endsLine ? END_OF_TEXT : character, UNANCHORED);
      const next = endsLine && after?.isMatch === false ? this.#start : this.#rowOf(after);
      this.#table[entry] = next;
    }
    return this.#table[entry] as number;
  }

  /** Where re2js or the table is out of room for states, the line is left to be tested in full. */
  #rowOf(state: State | null): number {
    if (!state || state.isMatch) return MAY_MATCH;
    const known = this.#rows.get(state);
    if (known !== undefined) return known;
    const row = this.#states.length * this.#width;
    if (row + this.#width > MAX_ENTRIES) return MAY_MATCH;
    if (row + this.#width > this.#table.length) {
      const larger = new Int32Array(2 * row);
      larger.set(this.#table);
      this.#table = larger;
    }
    this.#states.push(state);
    this.#rows.set(state, row);
    return row;
  }
}

/** Every byte of a search comes through here. Gives the offset at which it stopped. */
function takeKnownSteps(place: Place, bytes: Buffer, end: number, table: Int32Array, columns: Int32Array): number {
  let { at, row } = place;
  for (; at < end; at++) {
    const next = table[row + (columns[bytes[at] as number] as number)] as number;
    if (next <= UNKNOWN) break;
    row = next;
  }
  place.at = at;
  place.row = row;
  return at;
}

function isControl(character: number): boolean {
  return character < 0x20 ? character !== 0x09 : character >= 0x7f && character < 0xa0;
}

function codePointAt(bytes: Buffer, at: number): number {
  const first = bytes[at] as number;
  const length = characterLength(first);
  let character = length === 1 ? first : first & (0x7f >> length);
  for (let i = 1; i < length; i++) character = (character << 6) | ((bytes[at + i] as number) & 0x3f);
  return character;
}

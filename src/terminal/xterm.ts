import { createRequire } from "node:module";
import type { IBufferLine, Terminal } from "@xterm/headless";
import { KIB } from "../protocol/limits.js";
import { BACKGROUND, FOREGROUND, paletteColour } from "./palette.js";

const require = createRequire(import.meta.url);

/** Enough to find the start of a secret, such as a private key, whose end is still on the screen. */
export const SCROLLBACK = 100;

/** Of a title or any other string in a sequence. A query for every colour takes a fifth of this. */
const LONGEST_STRING = 8 * KIB;
/** On one character. It is the limit of Unicode's stream-safe text. */
const MOST_MARKS = 30;
const FIRST_MARK = 0x300;

type TakeText = (characters: Uint32Array, start: number, end: number) => void;

interface StringParser {
  reset(): void;
  put: TakeText;
}

interface LineView extends IBufferLine {
  _line: { clone(): LineView["_line"] };
}

/** What xterm.js has but does not publish. No other file touches it. */
interface Core {
  writeSync(data: Uint8Array): void;
  registerCsiHandler(id: { final: string }, handler: (sequence: { params: Int32Array }) => boolean): void;
  buffer: { scrollTop: number; scrollBottom: number };
  coreService: { isCursorHidden: boolean };
  unicodeService: { wcwidth(character: number): number };
  _oscLinkService: { registerLink(): number };
  _inputHandler: {
    print: TakeText;
    _parser: {
      currentState: number;
      precedingJoinState: number;
      setPrintHandler(handler: TakeText): void;
      _oscParser: StringParser;
      _dcsParser: StringParser;
    };
  };
}

/** xterm.js, made synchronous, and taught the answers that it leaves to a browser. */
export class Xterm {
  readonly terminal: Terminal;
  readonly #core: Core;

  constructor(cols: number, rows: number, reply: (text: string) => void) {
    const headless: typeof import("@xterm/headless") = require("@xterm/headless");
    const { Unicode11Addon }: typeof import("@xterm/addon-unicode11") = require("@xterm/addon-unicode11");
    this.terminal = new headless.Terminal({
      cols,
      rows,
      scrollback: SCROLLBACK,
      allowProposedApi: true,
      logLevel: "off",
      // Otherwise narrowing the terminal cuts the cursor's line, and half a secret is no longer recognized.
      reflowCursorLine: true,
      windowOptions: { getWinSizeChars: true },
    });
    this.#core = (this.terminal as unknown as { _core: Core })._core;
    this.terminal.loadAddon(new Unicode11Addon());
    this.terminal.unicode.activeVersion = "11";
    this.terminal.onData(reply);
    this.#answerColourQueries(reply);
    this.#boundRepeatCounts();
    this.#boundStrings();
    this.#boundMarks();
    // Text in a link is still underlined. Its address is never asked for, and xterm.js would keep every one.
    this.#core._oscLinkService.registerLink = () => 1;
  }

  write(bytes: Buffer): void {
    if (bytes.length > 0) this.#core.writeSync(bytes);
  }

  get withinSequence(): boolean {
    return this.#core._inputHandler._parser.currentState !== 0;
  }

  get cursorHidden(): boolean {
    return this.#core.coreService.isCursorHidden;
  }

  get scrollsFromTop(): boolean {
    return this.#core.buffer.scrollTop === 0;
  }

  get scrollsWholeScreen(): boolean {
    return this.scrollsFromTop && this.#core.buffer.scrollBottom === this.terminal.rows - 1;
  }

  /** The scrollback and the screen. Without `copy`, they change with the next write. */
  lines(copy: boolean): IBufferLine[] {
    const { active } = this.terminal.buffer;
    return Array.from({ length: active.baseY + this.terminal.rows }, (_, y) => {
      const view = active.getLine(y) as LineView;
      if (copy) view._line = view._line.clone();
      return view;
    });
  }

  serialize(): string {
    const { SerializeAddon }: typeof import("@xterm/addon-serialize") = require("@xterm/addon-serialize");
    const addon = new SerializeAddon();
    this.terminal.loadAddon(addon);
    const content = addon.serialize({ scrollback: 0 });
    addon.dispose();
    const { scrollTop, scrollBottom } = this.#core.buffer;
    const { cursorX, cursorY } = this.terminal.buffer.active;
    const region = this.scrollsWholeScreen ? "" : `\x1b[${scrollTop + 1};${scrollBottom + 1}r`;
    // A cursor past the last column is about to wrap, and moving it would lose that.
    const cursor = region || cursorX < this.terminal.cols ? `\x1b[${cursorY + 1};${cursorX + 1}H` : "";
    return content + region + cursor + (this.cursorHidden ? "\x1b[?25l" : "");
  }

  #answerColourQueries(reply: (text: string) => void): void {
    const answer = (subject: string, colour: string): void =>
      reply(`\x1b]${subject};${colour.replace(/#(..)(..)(..)/, "rgb:$1$1/$2$2/$3$3")}\x1b\\`);
    const { parser } = this.terminal;
    parser.registerOscHandler(4, (data) => {
      for (const [, index] of data.matchAll(/(?:^|;)(\d{1,3});\?/g)) {
        if (Number(index) < 256) answer(`4;${index}`, paletteColour(Number(index)));
      }
      return true;
    });
    // 10 is the text, 11 the background and 12 the cursor. Each further argument asks about the next one.
    const special = [FOREGROUND, BACKGROUND, FOREGROUND];
    for (const first of special.keys()) {
      parser.registerOscHandler(10 + first, (data) => {
        for (const [offset, argument] of data.split(";").entries()) {
          const colour = special[first + offset];
          if (colour && argument === "?") answer(`${10 + first + offset}`, colour);
        }
        return true;
      });
    }
  }

  /** xterm.js would collect ten million characters of each, and keep twenty titles. */
  #boundStrings(): void {
    const { _oscParser, _dcsParser } = this.#core._inputHandler._parser;
    for (const parser of [_oscParser, _dcsParser]) {
      const { reset, put } = parser;
      let room = LONGEST_STRING;
      // Each string begins with a reset.
      parser.reset = () => {
        room = LONGEST_STRING;
        reset.call(parser);
      };
      parser.put = (characters, start, end) => {
        const length = Math.min(room, end - start);
        room -= length;
        put.call(parser, characters, start, start + length);
      };
    }
  }

  /** xterm.js would add combining marks to one cell for ever. */
  #boundMarks(): void {
    const { _inputHandler: handler, unicodeService } = this.#core;
    let marks = 0;
    handler._parser.setPrintHandler((characters, start, end) => {
      if (handler._parser.precedingJoinState === 0) marks = 0;
      let kept = start;
      for (let at = start; at < end; at++) {
        const character = characters[at] as number;
        marks = character >= FIRST_MARK && unicodeService.wcwidth(character) === 0 ? marks + 1 : 0;
        if (marks <= MOST_MARKS) characters[kept++] = character;
      }
      handler.print(characters, start, kept);
    });
  }

  /** xterm.js loops as often as a sequence says, so a dozen stray bytes could stall the process for minutes. */
  #boundRepeatCounts(): void {
    for (const final of "LMSTIZb") {
      this.#core.registerCsiHandler({ final }, ({ params }) => {
        const { cols, rows } = this.terminal;
        params[0] = Math.min(params[0] ?? 0, final === "b" ? cols * rows : Math.max(cols, rows));
        return false;
      });
    }
  }
}

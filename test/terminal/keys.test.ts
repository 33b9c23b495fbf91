import { expect, test } from "vitest";
import { encodeKeys, encodePaste } from "../../src/terminal/keys.js";

test.each(
  Object.entries({
    Enter: "\r",
    eNTER: "\r",
    Tab: "\t",
    BTab: "\x1b[Z",
    "Shift+Tab": "\x1b[Z",
    Escape: "\x1b",
    Space: " ",
    BSpace: "\x7f",
    Up: "\x1b[A",
    End: "\x1b[F",
    PageDown: "\x1b[6~",
    DC: "\x1b[3~",
    F1: "\x1bOP",
    F12: "\x1b[24~",
    "KP+": "+",
    "KP-": "-",
    "C-c": "\x03",
    "Ctrl+C": "\x03",
    "^d": "\x04",
    "C-Space": "\0",
    "C--": "\x1f",
    "C-\\": "\x1c",
    "M-x": "\x1bx",
    "M-B": "\x1bB",
    "Alt+B": "\x1bb",
    "Alt+Shift+B": "\x1bB",
    "Page Down": "\x1b[6~",
    arrow_up: "\x1b[A",
    "M-+": "\x1b+",
    "C-M-a": "\x1b\x01",
    "S-a": "A",
    "C-S-Left": "\x1b[1;6D",
    "S-F5": "\x1b[15;2~",
    G: "G",
    "-": "-",
    "^": "^",
    "🐙": "🐙",
  }),
)("the key %s is sent as a keyboard sends it", (name, bytes) => {
  expect(encodeKeys([name]).toString()).toBe(bytes);
});

test("arrows and the keypad follow the program's modes", () => {
  const modes = { applicationCursor: true, applicationKeypad: true };
  expect(encodeKeys(["Up", "KP5", "KPEnter", "C-Up"], modes).toString()).toBe("\x1bOA\x1bOu\x1bOM\x1b[1;5A");
});

test.each(["Entr", "", "F13", "X-a", "C-", "C-é", "constructor"])("the unknown key %j is refused by name", (name) => {
  expect(() => encodeKeys(["a", name])).toThrow(
    expect.objectContaining({ code: "invalid_params", message: expect.stringContaining(JSON.stringify(name)) }),
  );
});

test("a paste is bracketed only if the program asked, and cannot end its bracket early", () => {
  expect(encodePaste("a\nb").toString()).toBe("a\nb");
  const pasted = encodePaste("a\x1b[20\x1b[201~1~b", { bracketedPaste: true }).toString();
  expect(pasted).toBe("\x1b[200~a\x1b[20␛[201~1~b\x1b[201~");
});

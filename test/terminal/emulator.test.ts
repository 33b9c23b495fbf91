import fc from "fast-check";
import { expect, test } from "vitest";
import { atOnce } from "../../src/protocol/slices.js";
import { createRedactor } from "../../src/secrets/redactor.js";
import { Emulator } from "../../src/terminal/emulator.js";
import { redactedRows, styledRuns } from "../../src/terminal/rows.js";
import { Xterm } from "../../src/terminal/xterm.js";
import { SECRET, SEEDED } from "../support/output.js";

const secrets = createRedactor({ redact: { values: [SECRET, "fake-one", "fake-twelve!"] } });

function showing(text, options = {}) {
  const emulator = new Emulator({ cols: 12, rows: 3, ...options });
  emulator.write(Buffer.from(text));
  return emulator;
}

test("wide characters take two cells", () => {
  expect(showing("日本🐙!").screen(secrets)).toEqual({
    lines: ["日本🐙!", "", ""],
    cursor: { x: 7, y: 0 },
    cols: 12,
    rows: 3,
    alternate: false,
  });
});

test("the alternate screen and the modes follow the program", () => {
  const emulator = showing("shell\x1b[?1049h\x1b[?1h\x1b=\x1b[?2004h\x1b[Heditor");
  expect(emulator.screen(secrets)).toMatchObject({ lines: ["editor", "", ""], alternate: true });
  expect(emulator.modes).toEqual({ applicationCursor: true, applicationKeypad: true, bracketedPaste: true });
  emulator.write(Buffer.from("\x1b[?1049l"));
  expect(emulator.screen(secrets)).toMatchObject({ lines: ["shell", "", ""], alternate: false });
});

test("resizing rewraps lines", () => {
  const emulator = showing("0123456789abcd\r\n");
  emulator.resize(20, 2);
  expect(emulator.screen(secrets).lines).toEqual(["0123456789abcd", ""]);
});

test.each([
  ["ab\x1b[6n", "\x1b[1;3R"],
  ["\x1b[c", "\x1b[?1;2c"],
  ["\x1b[18t", "\x1b[8;3;12t"],
  ["\x1b]11;?\x07", "\x1b]11;rgb:1414/1717/1c1c\x1b\\"],
  ["\x1b]10;?\x1b\\", "\x1b]10;rgb:d8d8/dede/e9e9\x1b\\"],
  ["\x1b]4;196;?\x07", "\x1b]4;196;rgb:ffff/0000/0000\x1b\\"],
])("the query %j is answered at once, even byte by byte from a reused buffer", (query, answer) => {
  let replies = "";
  const emulator = showing("", { reply: (bytes) => (replies += bytes) });
  const reused = Buffer.alloc(1);
  for (const byte of Buffer.from(query)) emulator.write(reused.fill(byte));
  expect(replies).toBe(answer);
});

test.each([
  ["without its kind, where that does not fit", "fake-twelve!", ["[REDACTED]**", "", ""]],
  ["by stars alone, where no marker fits", "a fake-one b", ["a ******** b", "", ""]],
  ["where it wraps", `key ${SECRET} ok`, ["key [REDACTE", "D:value] ok", ""]],
  ["where the program wraps it", `key ${SECRET.slice(0, 8)}\r\n${SECRET.slice(8)}`, ["key [REDACTE", "D:value]", ""]],
  ["when its start has scrolled away", `key ${SECRET}\r\n\r\n`, ["D:value]", "", ""]],
])("a secret is masked %s", (_, text, lines) => {
  const emulator = showing(text);
  expect(emulator.screen(secrets).lines).toEqual(lines);
  expect(emulator.styled(secrets).map((runs) => runs.map((run) => run.text).join(""))).toEqual(lines);
});

test("a redraw reproduces the screen, its colours, its cursor and its modes", () => {
  const original = showing("shell\x1b[?1049h\x1b[?1h\x1b[1;2r\x1b[3;2H\x1b[1;31mred\x1b[2;4H\x1b[?25l");
  const copy = showing(`stale\r\ntext${original.redraw()}`);
  const state = (emulator) => [
    emulator.screen(secrets),
    emulator.styled(secrets),
    emulator.modes,
    emulator.cursorHidden,
  ];
  expect(state(copy)).toEqual(state(original));
});

test("an absurd repeat count ends", () => {
  expect(showing("a\x1b[2000000000b\x1b[2000000000S\x1b[2000000000L\rok").screen(secrets).lines).toContain("ok");
});

test("skipping lines that scroll away never changes the screen", () => {
  const piece = fc.constantFrom(
    ..."text|日本|\r\n|\r\n|\n|\r|\t|\b|\x1b[31m|\x1b[1m|\x1b[44m|\x1b[39m|\x1b[0m|\x1b[K|\x1b[3G".split("|"),
  );
  const control = fc.constantFrom(..."|\x1b[H|\x1b[2;3r|\x1b[r|\x1b[?1049h|\x1b]0;|\x07|\x1b)0\x0e|\x0f".split("|"));
  const burst = fc.tuple(control, fc.array(piece), fc.array(piece), fc.constantFrom(1, 150, 400));
  const output = fc.array(
    burst.map(([start, once, line, times]) => start + once.join("") + `${line.join("")}\r\n`.repeat(times)),
    { maxLength: 4 },
  );
  fc.assert(
    fc.property(output, fc.integer({ min: 1, max: 300 }), (bursts, size) => {
      const bytes = Buffer.from(`${bursts.join("")}end`);
      const emulator = showing("");
      for (let at = 0; at < bytes.length; at += size) emulator.write(bytes.subarray(at, at + size));
      const reference = new Xterm(12, 3, () => {});
      reference.write(bytes);
      expect(emulator.styled(secrets)).toEqual(
        atOnce(redactedRows(reference.lines(false), 12, secrets))
          .slice(-3)
          .map((row) => styledRuns(row, 12)),
      );
    }),
    SEEDED,
  );
});

test("a colour set megabytes ago still applies", () => {
  const emulator = showing("\x1b[32m");
  for (let round = 0; round < 50; round++) emulator.write(Buffer.from("line\r\n".repeat(10_000)));
  expect(emulator.styled(secrets)[0]).toEqual([{ text: "line", cells: 4, fg: "#57ab5a" }]);
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { compilePattern } from "../../src/text/pattern.js";
import { BUDGET, chunkSizes, newLog, numbered, SEEDED, split } from "../support/output.js";
import { scratch } from "../support/scratch.js";

/** Whether the pattern has matched after each chunk, for a reader that has already read `before`. */
function watch(source, chunks, { before = "", echo = undefined, dir = undefined } = {}) {
  const { log, write } = newLog({ dir });
  write(before);
  const watcher = log.watch(compilePattern(source), log.since(0, BUDGET).position, echo);
  const answers = chunks.map((chunk) => {
    write(chunk);
    return watcher.matched();
  });
  log.close();
  return answers;
}

test("matches across chunks, through colours and on an unfinished line", () => {
  expect(watch("ready in \\d+ ms", ["x\nrea", "\x1b[1mdy in \x1b[", "0m12 ms"])).toEqual([false, false, true]);
});

test("matches across lines", () => {
  expect(watch("one\\s+two", ["one\r\n", "\n", "two"])).toEqual([false, false, true]);
});

test("a match may begin 8 KiB back, but not twice that", () => {
  const across = (bytes) => watch("(?s)one.*two", [`one\n${"x\n".repeat(bytes / 2)}`, "two"]);
  expect([across(8000), across(17_000)]).toEqual([
    [false, true],
    [false, false],
  ]);
});

test("does not match what was already returned", () => {
  expect(watch("ready", [" or not\n", "ready"], { before: "ready\nready" })).toEqual([false, true]);
});

test("matches a prompt whose end could begin a secret", () => {
  expect(watch("or fake$", ["real or fa", "ke"])).toEqual([false, true]);
});

test("does not take the end of the output for an empty line", () => {
  expect(watch("^$", ["a\n", "b\n", "\n"])).toEqual([false, false, true]);
});

test("finds a match in the middle of a flood, and in a huge line", () => {
  expect(watch("^line 70000$", [numbered(1, 60_000), numbered(60_001, 99_000)])).toEqual([false, true]);
  expect(watch("needle", [`${"é".repeat(300_000)}nee`, `dle${"é".repeat(300_000)}`])).toEqual([false, true]);
});

test.each([
  ["a REPL", ">>> ", "print('done')\r", "print('done')\r\n"],
  ["a redrawn prompt", "> ", "'done'\r", "\x1b[1G\x1b[0J> 'done'\r\r\n"],
  ["a prompt in words", "Say: ", "done\r", "\r\x1b[KSay: done\r\n"],
  ["several lines", ">>> ", "if 1:\n  print('done')\n\n", "if 1:\r\n...   print('done')\r\n... \r\n"],
  ["input typed ahead", "", "echo done\r", "echo done\r\nbusy\r\n$ echo done\r\n"],
  ["a program that repeats its input", "", "done\r", "done\r\n"],
])("ignores the echo in %s, and matches the answer", (_, before, echo, echoed) => {
  const dir = scratch();
  fc.assert(
    fc.property(chunkSizes, (sizes) => {
      const answers = watch("done", [...split(echoed, sizes), "done\r\n"], { before, echo, dir });
      expect(answers.indexOf(true)).toBe(answers.length - 1);
    }),
    { ...SEEDED, numRuns: 20 },
  );
});

test("does not take an answer that holds the input for its echo", () => {
  expect(watch("got: y", ["\r\ngot: y\r\n"], { before: "Sure? ", echo: "y\r" })).toEqual([true]);
});

test.for([
  ["a huge line", "one\\n2", `one\n${"2".repeat(300_000)}\n`],
  ["a huge line, with no match before its end", "2\\nend", `one\n${"2".repeat(300_000)}\nend`],
  ["a huge unfinished title", "end", `one\x1b]0;${"2".repeat(300_000)}\nend`],
])("gets past a short line that is followed by %s", ([, source, text]) => {
  expect(watch(source, [text])).toEqual([true]);
});

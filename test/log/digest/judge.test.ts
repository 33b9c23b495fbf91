import { expect, test } from "vitest";
import { FailureJudge } from "../../../src/log/digest/judge.js";
import { textOf } from "../../../src/text/clean.js";
import { compilePattern } from "../../../src/text/pattern.js";
import { lines, nameOf } from "./support.js";

function watch(alert = undefined) {
  const judge = new FailureJudge(alert);
  let line = 0;
  const push = (text) => judge.push(text.match(/.*\n/g).map((text) => ({ line: ++line, text })));
  return { judge, push, tell: (text) => [...push(text), ...judge.flush()].map(({ lines }) => textOf(lines)) };
}

const crash = (n) => `TypeError: order ${n} has no total\n    at pay (src/pay.js:7:3)\n`;
const traceback = (message) =>
  `Traceback (most recent call last):\n  File "app.py", line 3, in run\n    go()\n${message}\n`;

test("tells a failure with its lines, once the next routine line shows that it is whole", () => {
  const { judge, push } = watch();
  expect(push(`GET / 200\n${crash(1)}    at next (node_modules/router/index.js:1:1)\n`)).toEqual([]);
  expect(judge.pending).toBe(true);
  const [failure] = push("GET / 200\n");
  expect(textOf(failure.lines)).toBe(crash(1));
  expect(failure.lines.map(({ line }) => line)).toEqual([2, 3]);
  expect(judge.pending).toBe(false);
});

test("counts repeats, and tells the one that differs", () => {
  const { judge, push, tell } = watch();
  const [first, ...others] = push(lines(300, (n) => `${crash(n)}GET /order/${n} 200`));
  expect([first.count, others, judge.repeats]).toEqual([300, [], 299]);
  expect(tell(`${crash(7)}RangeError: too many items\n`).join("")).toContain("RangeError: too many items\n");
});

test("tracebacks differ by their message", () => {
  const { tell } = watch();
  const [one, two] = [traceback("KeyError: 'price'"), traceback("OSError: disk is full")];
  expect(tell(one + one + two + one)).toEqual([one, two]);
});

test("leaves out a library's frame with its source", () => {
  const frame = '  File "/usr/lib/python3.11/json/decoder.py", line 3, in decode\n    scan(s)\n    ^^^^^^^\n';
  expect(watch().tell(traceback(`${frame}ValueError: bad`))).toEqual([traceback("ValueError: bad")]);
});

test("a new name is a new failure, until there are many", () => {
  const { tell } = watch();
  expect(tell(lines(100, (n) => `error: cannot find '${nameOf(n)}'`))).toHaveLength(9);
});

test("keeps the place that stands above a message", () => {
  const report = "/app/server.js:3\n  listen(\n  ^\n\nSyntaxError: missing )\n";
  expect(watch().tell(`Restarting\n${report}`)).toEqual([report]);
});

test("shows the start and the end of a long failure", () => {
  const frames = lines(40, (n) => `  File "app.py", line ${n}, in step`);
  const [text] = watch().tell(`Traceback (most recent call last):\n${frames}KeyError: 1\n`);
  expect(text).toMatch(/^Traceback.*\n(?: {2}File.*\n){18}KeyError: 1\n$/);
});

test("passing tests, warnings and counts of no errors are no failures", () => {
  expect(watch().tell("✓ reports an error: x\nwarning: failed to cache\nFound 0 errors. Watching.\n")).toEqual([]);
});

test("a pattern takes the place of its own judgement", () => {
  const { tell } = watch(compilePattern("^slow query"));
  expect(tell("error: ignored\nslow query 1\nslow query 2\n")).toEqual(["slow query 1\n"]);
});

import { expect, test } from "vitest";
import { Entry } from "../../../src/log/digest/entry.js";
import { STEMS } from "../../../src/log/digest/rules.js";
import { StemFinder } from "../../../src/log/digest/stems.js";

const SAMPLES = {
  failure: [
    "a.c:1:2: error: expected ';'",
    "error[E0308]: mismatched types",
    "  12:5  error  'x' is not defined  no-undef",
    "npm ERR! code ELIFECYCLE",
    "[ERROR] Failed to execute goal",
    "test parse ... FAILED",
    "not ok 3 - parses",
    "  ✕ adds two numbers (2 ms)",
    "E       assert 1 == 2",
    "E   where 1 = f()",
    "java.lang.IllegalStateException: closed",
    "thread 'main' panicked at src/main.rs:2:5:",
    "Segmentation fault",
    "TypeError: null is not an object",
    "a.c:(.text+0x5): undefined reference to `f'",
    "cp: cannot stat 'a': No such file or directory",
    '{"level":"error","msg":"boom"}',
    '10.0.0.1 "POST /pay HTTP/1.1" 502 0',
    '{"url":"/pay","status":500}',
    "✖ 12 problems (2 errors, 10 warnings)",
    "^[[31mFAILED^[[0m tests/a.py::test_b",
  ],
  trouble: ["Connection refused by the peer", "DEBUG retrying after error: timeout"],
  warning: ["a.c:1:2: warning: ignoring the error: x", "DeprecationWarning: old"],
  pass: ["  ✓ reports an error: too long", "test errors::fatal ... ok", "--- PASS: TestFailure (0.00s)"],
  frame: [
    "    at run (/usr/src/app/a.js:1:2)",
    "    at total (src/basket.js:41:9)",
    '  File "app.py", line 3, in run',
    "\tat Shop.pay(Shop.java:7)",
  ],
  library: ["    at run (node:internal/main:1:2)", "\tat java.base/java.util.List.of(List.java:1)"],
  plain: [
    "Compiling thiserror v1.0",
    "src/error.rs",
    "Tests run: 5, Failures: 0, Errors: 0",
    "  12 | throw new Error(x)",
  ],
  blank: ["", "   ^~~~", "api-1  | "],
};

test.each(Object.entries(SAMPLES))("knows a line of the kind %s", (kind, texts) => {
  for (const text of texts) expect([text, new Entry({ line: 1, text }).kind]).toEqual([text, kind]);
});

test("the search for stems finds every stem and every failure, at any offset and in either case", () => {
  const finder = new StemFinder(STEMS);
  const words = STEMS.flatMap((stem) => [stem, stem.toUpperCase()]);
  for (const text of [...words, ...SAMPLES.failure]) {
    for (let offset = 0; offset < 14; offset++) {
      const found = finder.in(Buffer.from(`${".".repeat(offset)}\n${text}\n${".".repeat(20)}`))(0);
      expect(found, text).toBeGreaterThan(offset);
    }
  }
  expect(finder.in(Buffer.from("tests/error/test_fail_fast.py is fine\n"))(0)).toBe(-1);
});

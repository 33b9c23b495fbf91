import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BUDGET, newLog, numbered, SEEDED } from "../../support/output.js";
import { digest, lines, nameOf, passing, timesIn } from "./support.js";

const FAILURE = `  ● basket › rounds the total

    Expected: 12.35
    Received: 12.34

      at Object.toBe (node_modules/expect/index.js:10:3)
      at total (src/basket.js:41:9)
`;
const SUMMARY = "Tests: 1 failed, 900 passed\nTime: 2.1 s\n";
const TRACEBACK = (name, message) => `Traceback (most recent call last):
  File "/app/${name}.py", line 12, in run
    step()
  File "/usr/lib/python3.11/json/decoder.py", line 355, in decode
    obj, end = self.scan_once(s, idx)
${message}
`;

test("output that fits the budget is given whole", async () => {
  const text = passing(50) + FAILURE;
  expect(await digest(text, Buffer.byteLength(text))).toEqual({ output: text, position: Buffer.byteLength(text) });
});

test("a TAP run is a log, though most of its lines look like YAML", async () => {
  const tap = (verdict, n, more = "") =>
    `# Subtest: basket ${n}\n${verdict} ${n} - basket ${n}\n  ---\n  duration_ms: 0.${n}\n  type: 'test'\n${more}  ...\n`;
  const run = Array.from({ length: 300 }, (_, n) =>
    n === 170 ? tap("not ok", n, "  error: '1699 !== 1700'\n") : tap("ok", n),
  );
  expect((await digest(`${run.join("")}# pass 299\n# fail 1\n`)).output).toMatch(/not ok 170.*1699 !== 1700/s);
});

// The larger is sifted: its middle is not read line by line.
describe.each([500, 15_000])("among twice %i other lines", (count) => {
  const amid = (text, noise = passing) => digest(`$ make check\n${noise(count)}${text}${noise(count)}${SUMMARY}`);

  test("a failure keeps its name, values and place, beside the start and the summary", async () => {
    const { output, note } = await amid(FAILURE);
    for (const fact of ["$ make check", "rounds the total", "12.35", "12.34", "basket.js:41:9", SUMMARY])
      expect(output).toContain(fact);
    expect(output).not.toContain("✓");
    expect(note).toBe("This is a digest: `log` (with offset and limit) and `search` have the omitted lines.");
  });

  test("alike errors are shown once with their count, and one different error among them is kept", async () => {
    const alike = (n) =>
      lines(n, (i) => `src/${nameOf(i % 99)}.ts(${i},4): error TS2339: No property 'a_${nameOf(i % 999)}'.`);
    const { output } = await amid("src/pay.ts(22,14): error TS2322: A string is no number.\n", alike);
    expect(output).toContain("src/pay.ts(22,14): error TS2322");
    const shown = timesIn(output, "TS2339");
    expect(shown).toBeLessThanOrEqual(2);
    expect(output).toContain(`[... ${2 * count - shown} more like the line above ...]`);
  });

  test("a different message under an alike heading is kept, with that heading", async () => {
    const alike = (n) => lines(n / 2, (i) => `--- FAIL: TestCase${i} (0.00s)\n    db_test.go:${i}: connection refused`);
    const { output } = await amid("--- FAIL: TestUndo (0.00s)\n    undo_test.go:9: two entries are left\n", alike);
    expect(output).toContain("--- FAIL: TestUndo (0.00s)\n    undo_test.go:9: two entries are left\n");
    expect(timesIn(output, "connection refused")).toBeLessThan(5);
  });

  test("a different message among tests that all have names of their own is kept", async () => {
    const alike = (n) =>
      lines(n / 5, (i) => `  ● ${nameOf(i).replaceAll("_", " ")}\n\n    TypeError: no city\n      at f (lib.js:1:9)\n`);
    const { output } = await digest(`${alike(100)}${FAILURE}${alike(4 * count)}`);
    for (const fact of ["rounds the total", "12.34", "no city", "lib.js:1:9"]) expect(output).toContain(fact);
    expect(output.length).toBeLessThan(4096);
  });

  test("repeated warnings give way to an error", async () => {
    const warnings = (n) => lines(n / 2, (i) => `unit${i}.c:3:7: warning: unused variable 'v${i}'\n    3 | int v${i};`);
    const { output } = await amid("pay.c:19:38: error: no member named 'month'\n   19 | return c->month;\n", warnings);
    expect(output).toContain("pay.c:19:38: error: no member named 'month'\n   19 | return c->month;\n");
    expect(output.length).toBeLessThan(1500);
  });

  test("a server's error is told from the requests that differ from it only in their status", async () => {
    const request = (n, status) => `10.0.0.1 - - "GET /item/${n} HTTP/1.1" ${status} 512`;
    const requests = (n) => lines(n, (i) => request(i, i % 50 === 7 ? 503 : 200));
    const { output } = await amid(`${request(4711, 500)}\n`, requests);
    expect(output).toContain(request(4711, 500));
    expect(output).toContain(`${request(7, 503)}\n[... ${count / 25 - 1} more like the line above ...]`);
  });

  test("a count of no failures is not taken for one, nor hides one", async () => {
    const suites = (n) => lines(n, (i) => `suite ${i}: 40 passed, 0 failed`);
    expect((await amid("suite 9: 38 passed, 2 failed\n", suites)).output).toContain("38 passed, 2 failed");
  });

  test("a failure in the middle of a listing is kept, and so are the listing's ends", async () => {
    const paths = (n) => lines(n, (i) => `./assets/images/${nameOf(i % 10_000)}.png`);
    const { output } = await digest(`${paths(count)}find: './vault': Permission denied\n${paths(count)}`);
    expect(output).toContain("find: './vault': Permission denied\n");
    expect(output.startsWith(paths(100)) && output.endsWith(paths(count).slice(-4000))).toBe(true);
  });
});

test("a traceback keeps its message and the project's frames", async () => {
  const batches = lines(900, (n) => `12:00:00 INFO loaded batch ${n}`);
  const { output } = await digest(batches + TRACEBACK("etl", "ValueError: bad row 'n/a'") + batches);
  expect(output).toContain('File "/app/etl.py", line 12, in run\n    step()\n');
  expect(output).toContain("ValueError: bad row 'n/a'");
});

test("a linter's finding keeps the file that it stands under", async () => {
  const file = (n) => `/app/${nameOf(n)}.js\n${lines(30, (i) => `  ${i}:5  warning  '${nameOf(i)}' is never used`)}`;
  const { output } = await digest(
    `${lines(20, file)}${file(77)}  31:2  error  'totl' is not defined\n\n${lines(20, file)}`,
  );
  expect(output).toMatch(new RegExp(`/app/${nameOf(77)}.js\n[^/]*'totl' is not defined`));
});

test("a line that is unlike the rest is kept, though it has no failure word", async () => {
  const synced = lines(900, (n) => `synced shard ${n} with ${n * 7} objects`);
  expect((await digest(`${synced}Prüfsumme von Block 7 weicht ab\n${synced}`)).output).toContain("Prüfsumme");
});

test.each(["#12 4.071 ", "2026-03-14T09:26:53.120Z ", "api-1  | ", "@shop/web:test: "])(
  "a runner's prefix %j changes nothing",
  async (prefix) => {
    const text = passing(400) + FAILURE + passing(400) + SUMMARY;
    const { output } = await digest(text.replace(/^(?=.*\n)/gm, prefix));
    for (const fact of ["rounds the total", "12.35", "basket.js:41:9"]) expect(output).toContain(fact);
    expect(timesIn(output, "✓")).toBe(1);
  },
);

test("colours and CRLF change nothing", async () => {
  const text = passing(400) + FAILURE + passing(400) + SUMMARY;
  const dressed = text.replace(/✓|●|Expected/g, "\x1b[1m$&\x1b[0m").replaceAll("\n", "\r\n");
  expect((await digest(dressed)).output).toBe((await digest(text)).output);
});

test("a long line is cut around its failure, and counts as omitted", async () => {
  const { output, omitted } = await digest(`${"😀".repeat(3000)} fatal: disk is gone ${"x".repeat(9000)}\n${SUMMARY}`);
  expect(output).toMatch(/^(?:😀)+…(?:😀)+ fatal: disk is gone x+…\nTests: 1 failed/u);
  expect(omitted).toEqual({ fromLine: 1, lines: 1 });
});

test("the note says when there are more distinct failures than fit", async () => {
  const failures = lines(2000, (n) => `error: ${nameOf(n).replaceAll("_", " ")} is wrong`);
  expect((await digest(failures)).note).toContain("Some of them report failures that are not shown.");
});

test("a digest covers only what is new to its reader", async () => {
  const { log, write } = newLog();
  write(passing(400), "error: the old one\n");
  const { position } = await log.digest(0, BUDGET);
  write(passing(400), "error: the new one\n", passing(400));
  const next = await log.digest(position, BUDGET);
  expect(next.output).toContain("the new one");
  expect(next.output).not.toContain("the old one");
  expect(next.omitted.fromLine).toBeGreaterThan(401);
  expect(await log.digest(next.position, BUDGET)).toEqual({ output: "", position: next.position });
});

test("the digest of a log's end leaves out what came before", async () => {
  const { log, write } = newLog();
  write("error: the old one\n", passing(900), TRACEBACK("serve", "OSError: port taken"), passing(50));
  const text = await log.digestOfEnd(500, 1024);
  expect(text).toContain("OSError: port taken");
  expect(text).not.toContain("the old one");
  expect(await log.digestOfEnd(500, 1024, log.size - 7)).toBe("(4 ms)\n");
});

test("a log with a gap is digested on both sides of it, and says so", async () => {
  const text = `${passing(50)}error: early\n${passing(20_000)}error: late\n${passing(50)}`;
  const { output, note } = await digest(text, BUDGET, { limitBytes: 256 * 1024 });
  expect(output).toMatch(/error: early\n\[\.\.\. lines 52-.*-20051 omitted \.\.\.\]\nerror: late\n/s);
  expect(note).toContain("The log has a gap");
});

test("a large digest lets other work run, and can be aborted", async () => {
  const { log, write } = newLog();
  write(passing(10_000));
  const abort = new AbortController();
  setImmediate(() => abort.abort());
  await expect(log.digest(0, BUDGET, abort.signal)).rejects.toMatchObject({ code: "cancelled" });
});

test.each(
  Object.entries({
    "source code": ["excerpt", "search", "job-log", "digest/rules", "digest/judge"]
      .map((name) => readFileSync(`src/log/${name}.ts`, "utf8"))
      .join(""),
    "source that reports errors": lines(
      400,
      (n) => `\tif err != nil {\n\t\tt.Fatalf("step ${n} failed: %v", err)\n\t}`,
    ),
    prose: lines(400, (n) => `An error in the ${nameOf(n)} step means that the whole run has failed, as it should.`),
    "a listing": lines(900, (n) => `-rw-r--r-- 1 dev dev ${n} Jan  2 10:00 error_${nameOf(n)}.txt`),
    "a search's matches": lines(900, (n) => `src/${nameOf(n)}.js:${n}:  log("error: " + reason);`),
    "a history": lines(300, (n) => `commit ${"ab12".repeat(10)}\nAuthor: A\n\n    Fix error: ${nameOf(n)} failed\n`),
    "a history with its changes": lines(
      300,
      (n) => `commit ${"ab12".repeat(10)}\n--- a/a.js\n+++ b/a.js\n@@ -1 +1 @@\n-${n}\n+x`,
    ),
    numbers: numbered(1, 9000),
  }),
)("%s is no log, and gets its start and its end", async (_, text) => {
  const { log, write } = newLog();
  write(text);
  const ends = log.since(0, BUDGET);
  expect(ends.omitted).toBeDefined();
  expect(await log.digest(0, BUDGET)).toEqual(ends);
});

test("source is not picked apart for one file that could not be read", async () => {
  const source = lines(600, (n) => `const ${nameOf(n)} = load(${n});`);
  const { output } = await digest(`${source}cat: gone.js: No such file or directory\n${source}`);
  expect(output).toContain("cat: gone.js: No such file or directory\n");
  expect(output.startsWith(source.slice(0, 5000)) && output.endsWith(source.slice(-5000))).toBe(true);
});

test("a file that could not be read is named among documents that speak of failures", async () => {
  const prose = lines(600, (n) => (n % 100 === 50 ? "Error handling" : `const ${nameOf(n)} = load(${n});`));
  expect((await digest(prose + prose)).note).not.toMatch(/digest/);
  const { output } = await digest(`${prose}cat: gone.md: No such file or directory\n${prose}`);
  expect(output).toContain("cat: gone.md: No such file or directory\n");
});

test("any output gives whole lines in order, true line numbers, and no more than the budget", async () => {
  const line = fc.oneof(
    fc.constantFrom(...FAILURE.split("\n"), ...TRACEBACK("a", "KeyError: 1").split("\n"), "ok 1", "warning: old"),
    fc.string({ unit: "grapheme", maxLength: 40 }).map((text) => `error: ${text.replace(/\p{Cc}/gu, "")}`),
  );
  const property = fc.asyncProperty(
    fc.array(line, { minLength: 40, maxLength: 300 }),
    fc.integer({ min: 256, max: 3000 }),
    async (all, budget) => {
      const { output, omitted, note } = await digest(`${all.join("\n")}\n`, budget);
      expect(Buffer.byteLength(output)).toBeLessThanOrEqual(budget);
      if (!note?.includes("digest")) return;
      const missing = [];
      let next = 1;
      for (const shown of output.split("\n").slice(0, -1)) {
        const [, first, last = first] = /^\[\.\.\. lines? (\d+)(?:-(\d+))? omitted/.exec(shown) ?? [];
        if (first) {
          expect(Number(first)).toBe(next);
          missing.push(next, Number(last));
          next = Number(last) + 1;
        } else if (!shown.endsWith("more like the line above ...]")) expect(shown).toBe(all[next++ - 1]);
      }
      expect(next).toBe(all.length + 1);
      expect(omitted).toEqual({ fromLine: missing[0], lines: missing.at(-1) - missing[0] + 1 });
    },
  );
  await fc.assert(property, SEEDED);
});

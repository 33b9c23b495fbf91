import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { capture, compare } from "../../src/capture/index.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { CHANGES, compareCommands, DETERMINISTIC, failureOf, REPEATS, withOwnStateDir } from "./support.js";

withOwnStateDir();

for (const [name, { needs, ...scenario }] of Object.entries(DETERMINISTIC)) {
  testWith(...needs)(`runs of ${name} compare unchanged, also from other directories`, async () => {
    const first = await capture({ ...scenario, fixture: scratch() });
    expect(first.exit).toEqual({ reason: "exit", code: 0 });
    vi.stubEnv("TMPDIR", scratch());
    for (let run = 0; run < REPEATS; run++) {
      expect(compare(first, await capture({ ...scenario, fixture: scratch() })).diff).toMatch(/^unchanged/);
    }
  });
}

test.each([
  ["chunking", "printf 'hello\\n'", "printf hel; sleep .05; printf 'lo\\n'"],
  ["how long a spinner turns", "printf '|\\r\\e[Kdone\\n'", "printf '|\\r/\\r-\\r\\e[Kdone\\n'"],
  ["where a spinner stood", "printf '⠙\\r| a\\r\\e[Kdone\\n'", "printf '⠹\\r/ a\\r\\e[Kdone\\n'"],
  ["a process that only one sample saw", "true", "sleep .1; true"],
  ["a number that only happens to be a pid", "seq 1 100000", "seq 1 100000"],
  ["a pid in a file too long to keep", "(yes | head -50000; echo $$) > big", "(yes | head -50000; echo $$) > big"],
])("%s is not behaviour", async (_, a, b) => {
  expect((await compareCommands(a, b, { fixture: scratch() })).diff).toMatch(/^unchanged/);
});

test("where a path makes lines wrap is not behaviour", async () => {
  const scenario = {
    command: "for i in 1 2 3 4 5 6; do echo a b c $PWD d e f g h i j k l m n; done; printf $PWD",
    terminal: { cols: 20, rows: 12 },
  };
  const dir = scratch({ "a/x": "", "a-much-longer-name-than-the-other/x": "" });
  const [a, b] = ["a", "a-much-longer-name-than-the-other"].map((name) =>
    capture({ ...scenario, workdir: join(dir, name) }),
  );
  expect(compare(await a, await b).diff).toMatch(/^unchanged/);
});

test.each(CHANGES)("a change of %s is changed, and the answer shows where", async (_, a, b, divergence) => {
  const { verdict, firstDivergence, dimensions } = await compareCommands(a, b, { fixture: scratch({ kept: "" }) });
  expect({ verdict, firstDivergence }).toMatchObject({ verdict: "changed", firstDivergence: divergence });
  expect(Object.values(dimensions).filter((result) => result.verdict !== "unchanged")).toHaveLength(1);
});

test("the diff is readable, and says that files were not watched", async () => {
  const { diff } = await compareCommands("printf '%s\\n' {a..k}", "printf '%s\\n' {a..e} X {g..k}; exit 1");
  expect(diff).toBe(
    "changed\n  terminal     changed\n  exit         changed\n  processes    unchanged\n\n" +
      "Files were not watched. To compare them, record with watch or a fixture.\n\n" +
      "@@ terminal: output, line 6, column 1\n  c\n  d\n  e\n- f\n+ X\n  g\n  h\n  i\n… \n\n" +
      "@@ exit: how it ended\n- exit code 0\n+ exit code 1",
  );
});

test("on pipes, moving a line to stderr is changed, and the order between the streams is not", async () => {
  const verdict = async (a, b) => (await compareCommands(a, b, { terminal: false })).verdict;
  expect(await verdict("echo a", "echo a >&2")).toBe("changed");
  expect(await verdict("echo a; sleep .02; echo b >&2", "echo b >&2; sleep .02; echo a")).toBe("unchanged");
});

test("a step that is no longer reached, and output on the other side of a step, are changed", async () => {
  const steps = [{ submit: "" }];
  expect((await compareCommands("read", "true", { steps })).dimensions.interactions.verdict).toBe("changed");
  const moved = await compareCommands("stty -echo; printf a; read", "stty -echo; read; printf a", { steps });
  expect(moved.firstDivergence.where).toBe("screen at step 1");
});

test("what was truncated is never unchanged, though a difference in what was kept is changed", async () => {
  const limits = { outputBytes: 1000, files: 3 };
  const flood = "echo $$; yes line | head -2000";
  const same = await compareCommands(`${flood}; touch a b c d`, `${flood}; touch a b c d`, {
    limits,
    fixture: scratch(),
  });
  expect(same).toMatchObject({
    verdict: "unknown",
    dimensions: { terminal: { verdict: "unknown" }, files: { verdict: "unknown" }, exit: { verdict: "unchanged" } },
  });
  expect((await compareCommands(`echo a; ${flood}`, `echo b; ${flood}`, { limits })).verdict).toBe("changed");
  expect((await compareCommands(`${flood}; echo a`, `${flood}; echo b`, { limits })).verdict).toBe("changed");
});

test("a partial capture is never unchanged", async () => {
  const { details } = await failureOf(capture({ command: "echo a", steps: [{ waitFor: "b" }] }));
  const unstarted = await failureOf(capture({ argv: ["no-such-program"], steps: [{ waitFor: "b" }] }));
  expect([compare(details, details).verdict, compare(details, unstarted.details).verdict]).toEqual([
    "unknown",
    "unknown",
  ]);
});

test.each([
  ["terminal", { terminal: { cols: 40, rows: 24 } }],
  ["steps[0]", { steps: [{ submit: "a" }] }],
  ["normalize.pids", { normalize: { pids: false } }],
])("captures that differ in %s are refused by that name", async (field, change) => {
  const [a, b] = [await capture({ argv: ["true"] }), await capture({ argv: ["true"], ...change })];
  expect(() => compare(a, b)).toThrow(`differ in ${field}:`);
});

test("the files that differ are listed before any difference", async () => {
  const { diff } = await compareCommands("seq 500 > a; touch b; echo x", "seq 2 501 > a; touch c; echo y", {
    fixture: scratch(),
  });
  expect(diff.split("\n\n")[1]).toBe(
    "3 files differ:\n  a: text, from line 1\n  b: file created, mode 644 → untouched\n  c: untouched → file created, mode 644",
  );
});

test("a port that the fixture names is behaviour, though the system could have picked it", async () => {
  const [a, b] = [50_051, 50_052].map((port) =>
    capture({ command: "sh serve.sh", fixture: scratch({ "serve.sh": `PORT=${port}; echo on localhost:$PORT` }) }),
  );
  expect(compare(await a, await b).verdict).toBe("changed");
});

test.each([
  ["a file", "cat > f", "files", "f"],
  ["a file too long to keep", "(seq 30000; cat) > f", "files", "f"],
  ["a binary file", "(printf '\\0'; cat) > f", "files", "f"],
  ["the output", "cat", "terminal", "the output"],
])("a masked password in %s is unknown, and leaves no digest of itself", async (_, write, dimension, where) => {
  const [a, b] = await Promise.all(
    ["Vt7rKq2mXw9zLb4d", "Zp3nWc8yHs5kDg1f"].map((password) =>
      capture({ command: `echo postgres://app:$PW@db/app | ${write}`, env: { PW: password }, fixture: scratch() }),
    ),
  );
  const { verdict, dimensions, suggestedPresets } = compare(a, b);
  expect([verdict, dimensions[dimension].reason, suggestedPresets]).toEqual([
    "unknown",
    `${where} holds a masked secret, which may have changed`,
    ["secrets"],
  ]);
  expect(a.files.created.map(({ sha256 }) => sha256)).toEqual(b.files.created.map(({ sha256 }) => sha256));
});

test("a file with a masked secret is changed where the rest of it is, and a deleted one leaves no digest", async () => {
  const url = "postgres://app:Vt7rKq2mXw9zLb4d@db";
  const fixture = scratch({ big: `${url}\n`.repeat(3000) });
  const [a, b] = await Promise.all(
    ["a", "b"].map((name) => capture({ command: `echo ${url}/${name} > f; rm big`, fixture })),
  );
  expect([compare(a, b).verdict, a.files.deleted[0].sha256]).toEqual(["changed", undefined]);
});

test("the echo of sensitive input is no doubt", async () => {
  const steps = [{ submit: "hunter2-example", sensitive: true }];
  expect((await compareCommands("read", "read", { steps })).verdict).toBe("unchanged");
});

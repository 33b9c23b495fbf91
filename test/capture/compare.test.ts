import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { capture, compare } from "../../src/capture/index.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { compareCommands, DETERMINISTIC, failureOf, withOwnStateDir } from "./support.js";

withOwnStateDir();

/** Raise it, and keep the cores busy, to look for flakiness. */
const REPEATS = Number(process.env.CAPTURE_REPEATS ?? 1);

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

test.each([
  ["a character", "echo hello", "echo hallo", { dimension: "terminal", line: 1, column: 2, a: "hello", b: "hallo" }],
  [
    "a character that scrolled away",
    "echo -e 'a\\e[K'; yes | head -500",
    "echo b; yes | head -500",
    { line: 1, a: "a", b: "b" },
  ],
  [
    "a character that was cleared",
    "echo a; printf '\\e[H\\e[2J'",
    "echo; echo a; printf '\\e[H\\e[2J'",
    { line: 1, a: "a", b: "" },
  ],
  ["a character that was drawn over", "printf 'a\\rc'", "printf 'b\\rc'", { where: "output as written", a: "a␍c" }],
  [
    "the alternate screen",
    "printf '\\e[?1049ha\\e[?1049l'",
    "printf '\\e[?1049h\\na\\e[?1049l'",
    { dimension: "terminal" },
  ],
  ["a final newline", "printf a", "echo a", { where: "output", line: 2 }],
  ["where the cursor is left", "printf 'a\\e[D'", "printf a", { where: "last screen" }],
  ["a trailing space", "echo 'a'", "echo 'a '", { column: 2 }],
  ["a colour", "printf '\\e[31mx\\e[m'", "printf '\\e[32mx\\e[m'", { a: "⟨fg #e5534b⟩x", b: "⟨fg #57ab5a⟩x" }],
  ["a byte that is not text", "printf '\\377'", "printf '\\376'", { dimension: "terminal" }],
  ["an exit code", "exit 0", "exit 1", { dimension: "exit", a: "exit code 0", b: "exit code 1" }],
  ["a signal for an exit code", "exit 137", "kill -9 $$", { dimension: "exit", b: "killed by SIGKILL" }],
  ["a file's character", "printf 'a\\nb' > f", "printf 'a\\nc' > f", { dimension: "files", where: "f", line: 2 }],
  ["a binary file's byte", "printf '\\0\\1' > f", "printf '\\0\\2' > f", { dimension: "files", where: "f" }],
  ["a large file's byte", "(yes | head -50000; echo a) > f", "(yes | head -50000; echo b) > f", { where: "f" }],
  ["a file's mode", "touch f", "touch f; chmod +x f", { a: "file created, mode 644", b: "file created, mode 755" }],
  ["a link's target", "ln -s a f", "ln -s b f", { where: "f", a: "a", b: "b" }],
  ["a deleted file", "true", "rm kept", { where: "kept", b: "file deleted" }],
  ["a leftover process", "true", "trap '' HUP; sleep 20 &", { dimension: "processes", b: "sleep 20" }],
])("a change of %s is changed, and the answer shows where", async (_, a, b, divergence) => {
  const { verdict, firstDivergence, dimensions } = await compareCommands(a, b, { fixture: scratch({ kept: "" }) });
  expect({ verdict, firstDivergence }).toMatchObject({ verdict: "changed", firstDivergence: divergence });
  expect(Object.values(dimensions).filter((result) => result.verdict !== "unchanged")).toHaveLength(1);
});

test("the diff is readable, and leaves out what was not asked for", async () => {
  const { diff } = await compareCommands("printf '%s\\n' {a..k}", "printf '%s\\n' {a..e} X {g..k}; exit 1");
  expect(diff).toBe(
    "changed\n  terminal     changed\n  exit         changed\n  processes    unchanged\n\n" +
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

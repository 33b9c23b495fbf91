import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { fromMarked, toMarked } from "../../src/capture/baseline/marks.js";
import { appendRow, sameLine } from "../../src/capture/compare/lines.js";
import { capture, compare, renderReport, writeBaseline } from "../../src/capture/index.js";
import { packageFile } from "../../src/protocol/package.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { CHANGES, DETERMINISTIC, REPEATS, withOwnStateDir } from "./support.js";

withOwnStateDir();

function saved(recording, name = "baseline.yaml") {
  const path = join(scratch(), name);
  writeBaseline(path, recording);
  return path;
}
const textOf = (recording, name) => readFileSync(saved(recording, name), "utf8");

const WIZARD = {
  command: `read -p "Name: " name; printf '\\e[1mHi\\e[m %s from %s\\n' $name $$; mkdir src; pwd > src/a; echo 2 >> old; rm gone`,
  steps: [{ submit: "Ada" }],
};

test("a baseline is short, lists the files first, and holds no time, pid or path", async () => {
  const run = await capture({ ...WIZARD, fixture: scratch({ old: "1\n", gone: "" }) });
  expect(textOf(run).replace(/ {2}command: .*\n/, "")).toBe(`schemaVersion: 2
baseline: true
scenario:
  watch: [ . ]
  steps:
    - { submit: Ada }
exit: { reason: exit, code: 0 }
files:
  - { change: deleted, path: gone }
  - { change: modified, path: old }
  - { change: created, path: src, type: directory, mode: "755" }
  - { change: created, path: src/a, mode: "644" }
output: |
  Name: Ada
  ⟨bold⟩Hi⟨plain⟩ Ada from <pid>
screens:
  - step: 1
    text: "Name:"
contents:
  - path: old
    text: |
      1
      2
  - path: src/a
    text: |
      <workdir>
`);
  expect(textOf(run, "b.json")).toContain('\n    { "change": "deleted", "path": "gone" },\n');
  expect(renderReport(saved(run), run)).toContain("<title>unchanged:");
});

describe.each(["baseline.yaml", "baseline.json"])("%s", (name) => {
  test.each([true, false])("keeps any text, with terminal: %s, and opens as Windows saves it", async (terminal) => {
    const command = `printf '  ⟨bold⟩ <pid> a \\n\\n\\t"b": {\\n}\\n' | tee f; printf 'a\\r\\n\\0' > g; printf '// x' > h; printf 'a\\r\\n' > i; : > j`;
    const run = () => capture({ command, terminal, fixture: scratch() });
    const path = saved(await run(), name);
    writeFileSync(path, `\ufeff${readFileSync(path, "utf8").replaceAll("\n", "\r\n")}`);
    expect(compare(path, await run()).diff).toMatch(/^unchanged/);
  });
});

test("a styled line is the same after it was marked and read", () => {
  const style = fc.constantFrom({}, { bold: true }, { fg: "#112233", dim: true }, { bg: "#000000" });
  const text = fc.array(fc.constantFrom("a", " ", "⟨", "⟩", "bold", "plain", "😀"), { minLength: 1 });
  const lineOf = (runs) => {
    const lines = [];
    appendRow(lines, runs, false, () => []);
    return lines[0];
  };
  fc.assert(
    fc.property(fc.array(fc.tuple(text, style)), (runs) => {
      const line = lineOf(runs.map(([parts, attributes]) => ({ text: parts.join(""), cells: 0, ...attributes })));
      expect(sameLine(line, lineOf(fromMarked(toMarked(line))))).toBe(true);
    }),
    { seed: 1, numRuns: 500 },
  );
});

/** These leave nothing to see. */
const NOT_IN_A_BASELINE = ["a character that was drawn over", "where the cursor is left", "a trailing space"];

test.each(CHANGES.filter(([what]) => !NOT_IN_A_BASELINE.includes(what)))(
  "a change of %s does not match the baseline",
  async (_, ...commands) => {
    const [a, b] = await Promise.all(
      commands.slice(0, 2).map((command) => capture({ command, fixture: scratch({ kept: "" }) })),
    );
    const verdicts = [compare(saved(a), a), compare(saved(b), b), compare(saved(a), b), compare(saved(b), a)];
    expect(verdicts.map(({ verdict }) => verdict)).toEqual(["unchanged", "unchanged", "changed", "changed"]);
  },
);

test("a menu that is gone by the end still counts", async () => {
  const run = (choices) =>
    capture({ command: `read -sp '${choices}'; printf '\\r\\e[Kdone'`, steps: [{ submit: "" }] });
  expect(compare(saved(await run("a b")), await run("a c")).firstDivergence.where).toBe("screen at step 1");
});

test("a menu counts also where the program waits for a timer too", async () => {
  const menu = (choices) =>
    `setTimeout(() => {}, 9e4); process.stdin.setRawMode(true).on("data", () => { console.log("\\r\\x1b[Kdone"); process.exit() }); process.stdout.write("${choices}")`;
  const run = (choices) => capture({ argv: [process.execPath, "-e", menu(choices)], steps: [{ keys: ["Enter"] }] });
  expect(compare(saved(await run("a b")), await run("a c")).firstDivergence.where).toBe("screen at step 1");
});

test("a number that only happened to be a pid in the baseline's run still matches", async () => {
  const first = await capture({ command: "echo $$ | tee n$$.x run.$$", fixture: scratch() });
  const number = first.processes[0].pid;
  const later = await capture({ command: `echo ${number} | tee n${number}.x run.${number}`, fixture: scratch() });
  expect(compare(saved(first), later).diff).toMatch(/^unchanged/);
});

test.each([
  ["truncated", { command: "seq 1000", limits: { outputBytes: 10 } }, "kept 10 of"],
  ["masked", { command: "echo $A_TOKEN", env: { A_TOKEN: "fake-7c1e90-0b2d" } }, "With the presets [secrets]"],
])("a run that is %s is refused as a baseline", async (_, scenario, why) => {
  const run = await capture(scenario);
  expect(() => saved(run)).toThrow(why);
});

for (const [name, { needs, ...scenario }] of Object.entries(DETERMINISTIC)) {
  testWith(...needs)(`a run of ${name} matches its baseline`, async () => {
    const run = () => capture({ ...scenario, fixture: scratch() });
    const path = saved(await run());
    expect(compare(path, await run()).diff).toMatch(/^unchanged/);
  });
}

const UNITTEST = `import unittest
class Sums(unittest.TestCase):
    def test_small(self): self.assertEqual(1 + 1, 2)
    def test_object(self): self.assertIsNone(object())
`;
const VITEST = 'test("adds", () => expect(1 + 1).toBe(2));\ntest("joins", () => expect("a" + "b").toBe("ab"));\n';
const COMMIT =
  "git init -q --template= -b main && git add a && git -c user.name=Ada -c user.email=a@example.com commit";

/** Each with real changes: a text of the scenario or of the fixture, and what replaces it. */
const PROJECTS = {
  "git commit": {
    needs: ["git"],
    files: { a: "one\n", b: "one\n" },
    scenario: { command: `${COMMIT} -m first`, normalize: { presets: ["timestamps", "hashes"] } },
    changes: [
      ["first", "second"],
      ["Ada", "Bob"],
      ["one", "two"],
      ["add a", "add a && chmod +x a && git add a"],
    ],
  },
  unittest: {
    needs: ["python3"],
    files: { "test_sums.py": UNITTEST },
    scenario: { command: "python3 -B -m unittest -v", normalize: { presets: ["durations", "addresses"] } },
    changes: [
      ["1 + 1, 2", "1 + 1, 3"],
      ["test_small", "small"],
    ],
  },
  vitest: {
    needs: [],
    files: { "sums.test.js": VITEST },
    scenario: {
      argv: [process.execPath, packageFile("node_modules/vitest/vitest.mjs"), "run", "--globals"],
      normalize: { presets: ["durations", "timestamps"] },
    },
    changes: [["toBe(2)", "toBe(3)"]],
  },
  "npm init": {
    needs: ["npm"],
    files: { "index.js": "" },
    scenario: { ...DETERMINISTIC["npm init"], needs: undefined },
    changes: [["index.js", "main.js"]],
  },
};

for (const [name, { needs, files, scenario, changes }] of Object.entries(PROJECTS)) {
  const run = ([from, to] = ["", ""]) => {
    const edited = JSON.parse(JSON.stringify({ files, scenario }).replace(from, to));
    return capture({ ...edited.scenario, fixture: scratch(edited.files) });
  };
  testWith(...needs)(`${name}: a baseline passes in CI and under an agent, and no real change does`, async () => {
    const first = await run();
    const path = saved(first);
    for (const variable of ["CI", "NO_COLOR", "GITHUB_ACTIONS", "CLAUDECODE"]) vi.stubEnv(variable, "1");
    vi.stubEnv("TMPDIR", scratch());
    for (let repeat = 0; repeat < REPEATS; repeat++) {
      const again = await run();
      expect(compare(path, again).diff).toMatch(/^unchanged/);
      expect(compare(first, again).diff).toMatch(/^unchanged/);
    }
    for (const change of changes) {
      const changed = await run(change);
      expect([change, compare(path, changed).verdict, compare(first, changed).verdict]).toEqual([
        change,
        "changed",
        "changed",
      ]);
    }
  });
}

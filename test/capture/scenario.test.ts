import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadScenario } from "../../src/capture/scenario.js";
import { scratch } from "../support/scratch.js";

const load = (text) => loadScenario(join(scratch({ "s.yaml": text }), "s.yaml"));

test("a scenario is YAML or JSON, and its paths are relative to its file", () => {
  const dir = scratch({
    "a/s.yaml": "\ufeffargv: [seq, 3]\r\nfixture: ./sample\r\nenv: { PORT: 3000 }\r\nsteps:\r\n  - submit:\r\n",
    "a/s.json": '{\n\t"argv": ["seq", "3"], "fixture": "sample", "env": {"PORT": "3000"}, "steps": [{"submit": ""}]}',
  });
  const scenario = loadScenario(join(dir, "a/s.yaml"));
  expect(scenario).toMatchObject({
    argv: ["seq", "3"],
    fixture: join(dir, "a/sample"),
    ignore: [".git/index"],
    timeoutSec: 30,
  });
  expect(loadScenario(join(dir, "a/s.json"))).toEqual(scenario);
});

test("a directory can be in the home directory", () => {
  expect(load("command: x\nworkdir: ~/app").workdir).toBe(join(homedir(), "app"));
});

test.each([
  ["command: x\nlimits: { outputBytes: 33554433 }", "limits.outputBytes: Too big"],
  ["command: x\nsteps:\n  - sumbit: a", "s.yaml:3:5: steps[0].sumbit: unknown key"],
  ["command: x\nsteps:\n  - keys: [Down, Entr]", 's.yaml:3:18: steps[0].keys[1]: Unknown key "Entr"'],
  ["command: x\nsteps:\n  - { submit: a, signal: SIGINT }", "s.yaml:3:5: steps[0]: a step does one thing"],
  ["command: x\nsteps:\n  - signal: INT", "steps[0].signal: expected a signal's name"],
  ["command: x\nsteps:\n  - submit: 007", "s.yaml:3:13: 007 would be read as 7. Put it in quotes."],
  ["command: x\nterminal: { cols: 0 }", "s.yaml:2:13: terminal.cols"],
  ["command: x\nterminal: false\nsteps: [{ checkpoint: a }]", "steps[0].checkpoint: needs a terminal"],
  [
    "command: x\nnormalize: { patterns: [{ pattern: '(', replacement: a }] }",
    "normalize.patterns[0].pattern: Bad pattern",
  ],
  ["command: x\nargv: [y]", "s.yaml:1:1: command: give argv or command, not both"],
  ["env: {}", "a scenario needs argv or command"],
])("a wrong scenario is refused with its place: %j", (text, message) => {
  expect(() => load(text)).toThrow(message);
});

import { expect, test } from "vitest";
import { PromptProbe } from "../../src/process/prompt.js";
import { describeBackends, TERMINAL } from "./harness.js";

test.each([
  ["blocked", 10, false, "waiting", true],
  ["watching", 25, true, "waiting", true],
  ["watching", 24, true, "no", true],
  ["watching", 5000, false, "no", true],
  ["unknown", 200, true, "guessed", true],
  ["unknown", 199, true, "no", false],
  ["unknown", 5000, false, "no", false],
  ["no", 5000, true, "no", false],
])("%s after %i ms of quiet, unfinished line %s, is %s", (wait, quietMs, unfinished, verdict, taken) => {
  const probe = new PromptProbe(
    { inputWait: () => wait, drain() {} },
    { quietMs: () => quietMs, looksLikePrompt: () => unfinished },
  );
  expect([probe.check(), probe.inputTaken()]).toEqual([verdict, taken]);
});

describeBackends((start, backend) => {
  test("notices a prompt, and does not take the old silence for the next one", async () => {
    const job = start('read -s -p "one: " a; read -p "two: " b', { io: TERMINAL });
    await expect.poll(() => job.probe.check()).toBe(backend.name === "linux" ? "waiting" : "guessed");
    expect(job.text()).toBe("one: ");
    await job.type("x\n");
    await expect.poll(() => job.probe.inputTaken()).toBe(true);
    expect(job.text()).toBe("one: two: ");
  });
});

test("a prompt that was guessed once is known with no quiet, also with another count in it", () => {
  const view = { quiet: 0, line: "In [1]: " };
  const probe = new PromptProbe(
    { inputWait: () => "unknown", drain() {} },
    { quietMs: () => view.quiet, looksLikePrompt: () => true, lastLine: () => view.line },
  );
  expect([probe.check(), probe.showsKnownPrompt()]).toEqual(["no", false]);
  view.quiet = 200;
  expect(probe.check()).toBe("guessed");
  Object.assign(view, { quiet: 0, line: "In [12]: " });
  expect(probe.showsKnownPrompt()).toBe(true);
  view.line = "In [12]: typed";
  expect(probe.showsKnownPrompt()).toBe(false);
});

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

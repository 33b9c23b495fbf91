import { expect, test } from "vitest";
import { renderResult } from "../../src/protocol/text.js";

const running = { jobId: "k7", status: "running", output: "" };
const ended = { jobId: "k7", status: "completed", exitReason: "exit", exitCode: 0, output: "a\n" };

test.each([
  ["a condition that was met", { ...running, met: true }, "Job k7 is running. The until condition was met."],
  [
    "a condition that was not, and why",
    { ...running, met: false, activity: "sleeping" },
    "Job k7 is running. The until condition was not met. Activity: sleeping.",
  ],
  ["a job that the call did not name", { ...ended, command: "make" }, "a\nJob k7 (make): Process exited with code 0."],
  ["the job that a note is about", { ...ended, note: "Odd." }, "a\nProcess exited with code 0. Odd. Job k7."],
  ["where a page lies", { ...ended, fromLine: 5, totalLines: 9 }, "a\nProcess exited with code 0. From line 5 of 9."],
  [
    "nothing of a page that is the whole log",
    { ...ended, fromLine: 1, totalLines: 1 },
    "a\nProcess exited with code 0.",
  ],
])("the text tells %s", (_, result, text) => expect(renderResult(result)).toBe(text));

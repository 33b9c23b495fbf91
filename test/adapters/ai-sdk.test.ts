import { generateText, stepCountIs } from "ai";
import { expect, test } from "vitest";
import { lastResult, scriptedModel } from "../../examples/agent/scripted-model.mjs";
import { hawserTools } from "../../src/adapters/ai-sdk.js";
import { connected } from "../support/hawser.js";

async function converse(tools, steps) {
  const model = scriptedModel([...steps, () => "Done."]);
  const result = await generateText({ model, tools, prompt: "Go.", stopWhen: stepCountIs(10) });
  return {
    ...result,
    steps: result.steps,
    seen: model.doGenerateCalls.slice(1).map(({ prompt }) => lastResult(prompt)),
  };
}

const jobIdIn = (text) => /Job (\S+) is/.exec(text)[1];

test("a model works a terminal through the SDK's loop, and sees text, errors and pictures", async () => {
  const { hawser } = await connected({ tools: ["exec", "screenshot"] });
  let jobId = "";
  const { seen } = await converse(hawserTools(hawser, { conversationId: "c1", runId: "r1" }), [
    () => ({ exec: { command: "read -p 'Name? ' name; echo Hello, $name", pty: true } }),
    (text) => {
      jobId = jobIdIn(text);
      return { screenshot: { jobId } };
    },
    () => ({ process: { action: "submit", jobId, data: "Ada" } }),
    () => ({ exec: { cmd: "ls" } }),
  ]);
  expect(seen[1]).toMatchObject({ type: "content", value: [{ type: "text" }, { mediaType: "image/png" }] });
  expect(seen[2]).toMatchObject({ type: "text", value: expect.stringContaining("Hello, Ada") });
  expect(seen[3]).toMatchObject({
    type: "error-text",
    value: expect.stringContaining("Unknown parameter for exec: cmd"),
  });
  expect((await hawser.job(jobId).record()).origin).toEqual({ conversationId: "c1", runId: "r1", effectId: "call-1" });
});

test("a run that is replayed starts nothing twice", async () => {
  const { hawser, read } = await connected();
  const tools = hawserTools(hawser, { conversationId: "c1", runId: "r1" });
  for (let round = 0; round < 2; round++) await converse(tools, [() => ({ exec: { command: "echo run >> starts" } })]);
  expect(read("starts")).toBe("run\n");
});

test("only the turn's tools are given to the SDK", async () => {
  const { hawser } = await connected({ tools: ["exec", "browser"] });
  expect(Object.keys(hawserTools(hawser, { role: "browserUse" }))).toEqual(["browser"]);
});

import { Agent, Runner, shellTool } from "@openai/agents";
import { assistantMessage, modelResponse, ScriptedModel } from "@openai/agents/testing";
import { expect, test } from "vitest";
import { hawserShell } from "../../src/adapters/openai-agents.js";
import { connected } from "../support/hawser.js";

/** What the model is told after it asks for this action. */
async function outputsOf(shell, action) {
  const model = new ScriptedModel([
    modelResponse([{ type: "shell_call", callId: "call-1", status: "completed", action }]),
    modelResponse([assistantMessage("Done.")]),
  ]);
  const agent = new Agent({ name: "builder", model, tools: [shellTool({ shell })] });
  const { finalOutput } = await new Runner({ tracingDisabled: true }).run(agent, "Go.");
  expect(finalOutput).toBe("Done.");
  return model.calls[1].request.input.find(({ type }) => type === "shell_call_output").output;
}

test("an agent's commands run in order, with their streams apart", async () => {
  const { hawser, dir } = await connected({}, { "sub/a": "" });
  const commands = ["cd sub; echo out; echo err >&2; exit 3", "pwd"];
  expect(await outputsOf(hawserShell(hawser, { shell: "main" }), { commands })).toEqual([
    { stdout: "out\n", stderr: "err\n", outcome: { type: "exit", exitCode: 3 } },
    { stdout: `${dir}/sub\n`, stderr: "", outcome: { type: "exit", exitCode: 0 } },
  ]);
});

test("a timeout and a refusal reach the model as such", async () => {
  const { hawser } = await connected({ policy: { security: "allowlist", allow: ["sleep"] } });
  expect(await outputsOf(hawserShell(hawser), { commands: ["sleep 600", "touch mark"], timeoutMs: 100 })).toMatchObject(
    [
      { outcome: { type: "timeout" } },
      { stderr: expect.stringContaining("Denied by policy"), outcome: { type: "exit", exitCode: null } },
    ],
  );
});

test.each([0, 10, 200, 2000])("each command's output fits a maxOutputLength of %d", async (maxOutputLength) => {
  const { hawser } = await connected();
  const commands = ["seq 3000; echo broke >&2", "seq 3000; seq 3000 >&2"];
  const outputs = await outputsOf(hawserShell(hawser), { commands, maxOutputLength });
  for (const { stdout, stderr } of outputs) expect(stdout.length + stderr.length).toBeLessThanOrEqual(maxOutputLength);
  if (maxOutputLength < 2000) return;
  expect(outputs[0]).toMatchObject({
    stdout: expect.stringMatching(/^1\n.*3000\n$/s),
    stderr: expect.stringMatching(/^broke\n/),
  });
});

test("a failure in the middle of a long stream survives maxOutputLength", async () => {
  const { hawser } = await connected();
  const commands = ["seq -f 'ok %g' 3000; echo 'error: the gasket is missing'; seq -f 'ok %g' 3000; exit 1"];
  const [{ stdout }] = await outputsOf(hawserShell(hawser), { commands, maxOutputLength: 2000 });
  expect(stdout).toContain("error: the gasket is missing");
});

// One job across three turns, each with its own tools. Run it with: node examples/agent/agent.mjs
// For a real agent, put a provider's model in place of `scriptedModel(…)`.
import { generateText, stepCountIs } from "ai";
import { connect } from "hawser";
import { hawserTools } from "hawser/ai-sdk";
import { scriptedModel } from "./scripted-model.mjs";

const hawser = await connect({
  root: import.meta.dirname,
  scope: "example-agent",
  tools: ["exec", "process", "browser"],
  policy: { security: "allowlist", allow: ["node dev-server.mjs"] },
});

async function takeTurn(turn, prompt, model) {
  const tools = hawserTools(hawser, turn);
  const { text } = await generateText({ model, tools, prompt, stopWhen: stepCountIs(10) });
  console.log(`${turn.role ?? turn.turnType} (${Object.keys(tools).join(", ")}): ${text}`);
  return text;
}

try {
  const url = await takeTurn(
    { turnType: "chat" },
    "Start the dev server, and give me its address.",
    scriptedModel([
      () => ({ exec: { command: "node dev-server.mjs", background: true, untilOutput: "Listening at .*/$" } }),
      (output) => /http:\S+/.exec(output)[0],
    ]),
  );

  let refusal;
  await takeTurn(
    { turnType: "subagent", role: "browserUse" },
    `What does ${url} say?`,
    scriptedModel([
      () => ({ exec: { command: "node dev-server.mjs" } }),
      (error) => {
        refusal = error.split(".")[0];
        return { browser: { action: "navigate", url } };
      },
      (page) => `The page says ${/heading (".*")/.exec(page)[1]}. (${refusal}.)`,
    ]),
  );

  let jobId;
  let requests;
  await takeTurn(
    { turnType: "automation" },
    "Collect what is still running, and stop it.",
    scriptedModel([
      () => ({ process: { action: "list" } }),
      (jobs) => {
        jobId = /^(\S+) running/m.exec(jobs)[1];
        return { process: { action: "poll", jobId, untilOutput: "^GET /$" } };
      },
      (output) => {
        requests = /^GET .*/m.exec(output)[0];
        return { process: { action: "kill", jobId } };
      },
      (outcome) => `It served ${requests}. ${/Process exited.*/.exec(outcome)[0]}`,
    ]),
  );
} finally {
  await hawser.close();
}

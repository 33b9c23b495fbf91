import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PROJECT } from "../agent/project.js";
import { SERVICE_TASKS } from "../agent/service-tasks.js";
import { TASKS, type Task } from "../agent/tasks.js";
import { compare, type Row } from "../measure.js";
import { type Answer, McpServer } from "../support/mcp.js";
import { World } from "../support/world.js";

export const needs = ["Desktop Commander", "a network namespace", "python3", "curl", "script"];

const PEER = "Desktop Commander";

const count = (amount: number): string => amount.toLocaleString("en");
const textBytes = (answers: Answer[]): number => Buffer.byteLength(answers.map(({ text }) => text).join(""));
const cost = (answers: Answer[]): string =>
  `${answers.length} ${answers.length === 1 ? "call" : "calls"}, ${count(textBytes(answers))} bytes`;

async function perform(task: Task, side: "hawser" | "desktopCommander", server: McpServer): Promise<Answer[]> {
  const answers: Answer[] = [];
  const uncounted = server.call.bind(server);
  await task.before?.[side](uncounted);
  await task[side](async (tool, input) => {
    const answer = await server.call(tool, input);
    answers.push(answer);
    return answer;
  });
  await task.after?.[side](uncounted);
  const learnt = answers.map(({ text }) => text).join("\n");
  for (const fact of task.facts)
    assert.match(learnt, fact, `${side} misses ${fact} in ${task.name}: ${learnt.slice(-999)}`);
  return answers;
}

export default async function* (): AsyncIterable<Row> {
  // One task edits a file, so each side has a project of its own.
  await using world = new World();
  await using peerWorld = new World();
  for (const { dir } of [world, peerWorld]) {
    for (const [name, text] of Object.entries(PROJECT)) writeFileSync(join(dir, name), text);
  }
  await using hawser = await McpServer.offlineHawser(world);
  await using peer = await McpServer.desktopCommander(peerWorld);

  const ours: Answer[] = [];
  const theirs: Answer[] = [];
  for (const task of [...TASKS, ...SERVICE_TASKS]) {
    // Nothing here is timed, so the two can work at once.
    const [our, their] = await Promise.all([perform(task, "hawser", hawser), perform(task, "desktopCommander", peer)]);
    if (TASKS.includes(task)) {
      ours.push(...our);
      theirs.push(...their);
    }
    yield { work: `Agent task: ${task.name}`, hawser: cost(our), peer: `${PEER}: ${cost(their)}`, result: "" };
  }

  const all = `${TASKS.length} agent tasks`;
  const theirBytes: [string, number] = [PEER, textBytes(theirs)];
  const structuredBytes = Buffer.byteLength(ours.map(({ structured }) => JSON.stringify(structured)).join(""));
  yield compare(`${all}: calls`, ours.length, [PEER, theirs.length], 0.5, count);
  yield compare(`${all}: bytes of text`, textBytes(ours), theirBytes, 0.5, count);
  yield compare(`${all}: bytes, where the host shows the structured form`, structuredBytes, theirBytes, 0.5, count);
  yield compare(
    `${all}: bytes, where the host shows both`,
    structuredBytes + textBytes(ours),
    theirBytes,
    undefined,
    count,
  );
}

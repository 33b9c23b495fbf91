// What an agent finds after a person has used the live view.
import { expect, test } from "vitest";
import { connected } from "../support/hawser.js";
import { startView } from "./support.js";

const REDRAWING_PROMPT = `let typed = "";
const draw = () => process.stdout.write("\\r\\x1b[2KCode: " + typed);
process.stdin.setRawMode(true).on("data", (keys) => {
  for (const key of String(keys)) key === "\\r" ? process.exit() : draw((typed += key));
});
draw();`;

test("a prompt that redraws itself after each key leaves no more than three characters of a secret", async () => {
  const place = await connected({}, { "prompt.cjs": REDRAWING_PROMPT });
  const { jobId } = await place.hawser.exec({ command: "node prompt.cjs", pty: true, untilOutput: "Code:" });
  await (await startView(place)).call("submit-secret", { jobId, data: "481516" });
  await place.hawser.job(jobId).poll({ untilOutput: "never" });
  const { stdout } = await place.cli(["log", "--raw", jobId]);
  expect(stdout.match(/Code: \d+/g)).toEqual(["Code: 4", "Code: 48", "Code: 481"]);
});

test("a service that a person restarts is still its host's and its conversation's", async () => {
  const place = await connected();
  const origin = { agentId: "host", conversationId: "talk" };
  const { jobId } = await place.hawser.exec({ name: "web", command: "sleep 600" }, origin);
  const next = await (await startView(place)).call("restart", { jobId, waitMs: 0 });
  expect(await place.hawser.job(next.jobId).record()).toMatchObject({ origin });
});

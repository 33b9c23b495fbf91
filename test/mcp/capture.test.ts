import { expect, test, vi } from "vitest";
import { connected, world } from "../support/hawser.js";
import { mcpClient, PROTOCOLS } from "./support.js";

test.each(PROTOCOLS)("a client of %s captures and compares, and is asked as the policy says", async (protocol) => {
  const place = world({ "policy.json": '{"policy": {"ask": "always"}}', "sample/file": "text\n" });
  const elicit = vi.fn(() => ({ action: "accept", content: { answer: "always" } }));
  const { call } = await mcpClient(place, {
    protocol,
    elicit,
    args: ["--tools", "capture", "--config", "policy.json"],
  });
  const record = async () =>
    (await call("capture", { scenario: { command: "cat file; pwd", fixture: "sample" } })).details.path;
  expect((await call("compare", { a: await record(), b: await record() })).details.verdict).toBe("unchanged");
  expect(elicit).toHaveBeenCalledTimes(1);
});

test("a policy given to connect() holds for the capture tool", async () => {
  const { hawser } = await connected({ tools: ["capture"], policy: { security: "deny" } });
  expect((await hawser.callTool({}, "capture", { scenario: { command: "true" } })).details.error.code).toBe("denied");
});

import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { connected, world } from "../support/hawser.js";

const ALL = ["exec", "process", "screenshot", "browser"];
const names = (hawser, turn) => hawser.tools(turn).map(({ name }) => name);
const custom = (name, more) => ({
  name,
  description: name,
  inputSchema: { type: "object", properties: {} },
  call: async () => ({ text: `${name} was called`, details: {}, isError: false }),
  ...more,
});

test("each turn and role is offered its own tools", async () => {
  const { hawser } = await connected({ tools: ALL });
  for (const turn of [undefined, { turnType: "chat" }, { turnType: "automation" }])
    expect(names(hawser, turn)).toEqual(ALL);
  const roles = {
    executor: ALL,
    computerUse: ALL,
    browserUse: ["browser"],
    watchVideo: [],
    videoReview: [],
    undefinedRole: [],
    constructor: [],
  };
  for (const [role, tools] of Object.entries(roles)) {
    expect(names(hawser, { turnType: "subagent", role })).toEqual(tools);
    expect(names(hawser, { role })).toEqual(tools);
  }
  expect(names(hawser, { turnType: "subagent" })).toEqual([]);
});

test("the screenshot and the browser are offered only where the host enables them", async () => {
  const { hawser } = await connected();
  expect(names(hawser, { role: "computerUse" })).toEqual(["exec", "process"]);
  expect(names(hawser, { role: "browserUse" })).toEqual([]);
});

test("a call to a tool that was not offered is refused", async () => {
  const { hawser, dir } = await connected({ tools: ALL });
  expect(await hawser.callTool({ role: "browserUse" }, "exec", { command: "touch mark" })).toMatchObject({
    isError: true,
    text: 'The tool "exec" is not offered in this turn. Offered: browser.',
    details: { error: { code: "denied" } },
  });
  expect(readdirSync(dir)).toEqual([]);
});

test("a misspelt turn is an error, not a chat turn", async () => {
  const { hawser } = await connected();
  for (const turn of [{ turnType: "subAgent" }, { type: "subagent" }, "subagent"]) {
    expect(() => hawser.tools(turn)).toThrow(expect.objectContaining({ code: "invalid_params" }));
  }
});

test("an automation turn collects a job that a chat turn started", async () => {
  const { hawser } = await connected();
  const { details } = await hawser.callTool({ turnType: "chat" }, "exec", {
    command: "echo done; exit 3",
    background: true,
  });
  const { text } = await hawser.callTool({ turnType: "automation" }, "process", {
    action: "poll",
    jobId: details.jobId,
  });
  expect(text).toBe("done\nProcess exited with code 3.");
});

test("wherever a job can be started it can be killed", async () => {
  const { hawser } = await connected({ tools: ["exec"], roles: { builder: ["exec"] } });
  expect(names(hawser)).toEqual(["exec", "process"]);
  expect(names(hawser, { role: "builder" })).toEqual(["exec", "process"]);
});

test("a host adds tools and roles", async () => {
  const tools = ["exec", custom("ask", { turnTypes: ["chat"] }), custom("rate", { roles: ["critic"] })];
  const { hawser } = await connected({ tools, roles: { watcher: ["process", "rate", "ask", "browser"] } });
  expect(names(hawser)).toEqual(["exec", "process", "ask", "rate"]);
  expect(names(hawser, { turnType: "automation" })).toEqual(["exec", "process", "rate"]);
  expect(names(hawser, { role: "executor" })).toEqual(["exec", "process"]);
  expect(names(hawser, { role: "watcher" })).toEqual(["process", "rate"]);
  expect((await hawser.callTool({ role: "critic" }, "rate", {})).text).toBe("rate was called");
});

test("a mistake in the tools or roles is an error that names it", async () => {
  const { connect } = world();
  for (const [options, message] of [
    [{ tools: ["brwoser"] }, 'tools: there is no tool "brwoser"'],
    [{ tools: "exec" }, "tools: expected array"],
    [{ tools: ["exec", custom("process")] }, 'two tools are named "process"'],
    [{ tools: [{ name: "idle" }] }, "needs a name and a call function"],
    [{ roles: { builder: ["exce"] } }, 'roles.builder: there is no tool "exce"'],
    [{ roles: { browserUse: ["exec"] } }, "roles.browserUse: this role is built in"],
  ]) {
    await expect(connect(options)).rejects.toMatchObject({
      code: "invalid_settings",
      message: expect.stringContaining(message),
    });
  }
});

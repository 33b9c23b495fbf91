import { expect, test } from "vitest";
import { world } from "../support/hawser.js";
import { ended, GATE, openGate } from "../support/jobs.js";
import { httpServer, httpTransport, mcpClient, PROTOCOLS } from "./support.js";

const FAILS = `${GATE}; echo broke; exit 7`;

async function agent(place, { env, ...options } = {}) {
  const { client, call } = await mcpClient(place, {
    protocol: PROTOCOLS[0],
    env: { ...place.env, CLAUDE_CODE_SESSION_ID: "", AI_AGENT: "", ...env },
    ...options,
  });
  return {
    client,
    exec: (command, more) => call("exec", { command, ...more }),
    act: (action, more) => call("process", { action, ...more }),
    start: async (command) => (await call("exec", { command, background: true })).details.jobId,
  };
}

/** Lets a job at the gate end, and tells nobody. */
async function finish(place, jobId) {
  openGate(place.dir);
  await ended((await place.connect()).job(jobId));
}

test.each(["stdio", "http"])("over %s, two agents are each told of their own jobs alone", async (transport) => {
  const place = world();
  const server = transport === "http" && (await httpServer(place));
  const join = () => agent(place, server ? { transport: httpTransport(server) } : {});
  const [ann, bob] = await Promise.all([join(), join()]);
  const jobId = await ann.start(FAILS);
  expect((await bob.act("poll")).text).toContain("None of your jobs is running");
  await finish(place, jobId);
  expect((await bob.exec("true")).details.events).toBeUndefined();
  expect((await bob.act("poll", { jobId: jobId.slice(0, 6) })).details).toMatchObject({ jobId, exitCode: 7 });
  expect((await ann.act("poll")).text).toBe(`broke\nJob ${jobId} (${FAILS}): Process exited with code 7.`);
});

test("the next agent is told what one that has gone never was, and waits for its jobs", async () => {
  const place = world();
  const [ann, bob] = await Promise.all([agent(place), agent(place)]);
  const early = await ann.start(FAILS);
  const late = await ann.start("read line; exit 3");
  await finish(place, early);
  await ann.client.close();
  expect((await place.cli(["list"])).stderr).toBe("");
  expect((await bob.exec("true")).details.events).toMatchObject([{ jobId: early }]);
  const polled = bob.act("poll");
  await (await place.connect()).job(late).submit();
  expect((await polled).details).toMatchObject({ jobId: late, exitCode: 3 });
});

test("an ending that an agent has seen is not told again when it takes over, nor is advice", async () => {
  const place = world();
  const [ann, bob] = await Promise.all([agent(place), agent(place)]);
  const jobId = await ann.start(FAILS);
  expect((await ann.exec("sleep 600", { background: true })).text).not.toContain("awake");
  openGate(place.dir);
  await bob.act("poll", { jobId });
  await ann.client.close();
  const { details } = await bob.act("poll", { waitMs: 0 });
  expect([details.jobs.length, details.events]).toEqual([1, undefined]);
});

test("an agent keeps its jobs across a death of the keeper, while it is there", async () => {
  const place = world();
  const [ann, bob] = await Promise.all([agent(place), agent(place)]);
  const jobId = await ann.start(FAILS);
  await finish(place, jobId);
  await place.killKeeper();
  expect((await bob.act("list")).details.events).toBeUndefined();
  await ann.client.close();
  expect((await bob.act("list")).details.events).toMatchObject([{ jobId }]);
});

test("two agents have two shells of one name, and one that has gone leaves its own to the next", async () => {
  const place = world({ "api/x": "", "web/x": "" });
  const [ann, bob, next] = await Promise.all([agent(place), agent(place), agent(place)]);
  const shell = { shell: "main" };
  await ann.exec("cd api", shell);
  await bob.exec("cd web", shell);
  expect((await ann.exec("pwd", shell)).details.output).toBe(`${place.dir}/api\n`);
  await ann.client.close();
  expect((await next.exec("pwd", shell)).details).toMatchObject({
    output: `${place.dir}/api\n`,
    note: expect.stringContaining(`${place.dir}/api`),
  });
  expect((await next.exec("true", shell)).details.note).toBeUndefined();
  expect((await bob.exec("pwd", shell)).details.output).toBe(`${place.dir}/web\n`);
});

test("a person's poll and kill take nothing from the agent", async () => {
  const place = world();
  const ann = await agent(place);
  const [polled, killed] = [await ann.start(FAILS), await ann.start("sleep 600")];
  openGate(place.dir);
  expect((await place.cli(["poll", polled])).code).toBe(7);
  await place.cli(["kill", killed]);
  expect((await ann.exec("true")).details.events).toMatchObject([
    { jobId: polled, text: expect.stringContaining("broke") },
    { jobId: killed, text: expect.stringContaining("killed by someone") },
  ]);
  expect((await ann.act("poll", { jobId: polled })).details.output).toBe("broke\n");
});

test("under Claude Code and Codex, the server is the reader that the conversation's shell is", async () => {
  const place = world();
  const hawser = await place.connect();
  const env = { CLAUDE_CODE_SESSION_ID: "s1", AI_AGENT: "claude-code_harness" };
  const [claude, nested] = await Promise.all([
    agent(place, { env }),
    agent(place, { env: { ...env, AI_AGENT: "claude-code_agent" } }),
  ]);
  const start = (conversationId) => hawser.exec({ command: "exit 7", background: true }, { conversationId });
  const [first, second] = [await start("s1"), await start("t1")];
  expect((await nested.act("poll")).details.jobs).toEqual([]);
  expect((await claude.act("poll")).details.jobId).toBe(first.jobId);
  const asCodex = { name: "process", arguments: { action: "poll" }, _meta: { threadId: "t1" } };
  expect((await nested.client.callTool(asCodex))._meta["hawser/result"].jobId).toBe(second.jobId);
});

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { gone, isAlive, world } from "../support/hawser.js";
import { mcpClient, PROTOCOLS, WAYS } from "./support.js";

const offered = async ({ client }) => (await client.listTools()).tools.map(({ name }) => name);

describe.each(WAYS)("a client of $protocol over $transport", (way) => {
  test("lists small, flat tools and runs commands with them", async () => {
    const { client, call } = await mcpClient(world(), way);
    expect(client.getNegotiatedProtocolVersion()).toBe(way.protocol);
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).toEqual(["exec", "process"]);
    expect(Buffer.byteLength(JSON.stringify({ tools }))).toBeLessThanOrEqual(4500);
    expect(JSON.stringify(tools)).not.toMatch(/anyOf|oneOf|allOf|\$ref/);
    for (const { description } of tools) expect(description).toMatch(/never sleep/i);

    expect(await call("exec", { command: "echo hi; exit 2", workdir: null, env: null })).toMatchObject({
      text: "hi\nProcess exited with code 2.",
      details: { output: "hi\n", exitCode: 2 },
      isError: false,
    });
    expect(await call("exec", { command: "true", cwd: "/" })).toMatchObject({
      text: expect.stringMatching(/Unknown parameter for exec: cwd\. It takes: .*workdir/),
      isError: true,
    });
    expect((await call("exec", { command: "true", waitMs: 600_000 })).text).toContain("waitMs was cut to 50000");
  });

  test("is told when to use the tools, and gets text with the object out of the model's sight", async () => {
    const { client } = await mcpClient(world(), way);
    expect(client.getInstructions()).toMatch(/exec.*built-in shell.*process/s);
    for (const tool of (await client.listTools()).tools) {
      expect(tool).toMatchObject({ annotations: { readOnlyHint: false }, _meta: { "anthropic/alwaysLoad": true } });
    }
    const result = await client.callTool({ name: "exec", arguments: { command: "echo hi" } });
    expect(result._meta["hawser/result"]).toMatchObject({ output: "hi\n", exitCode: 0 });
    expect(result).not.toHaveProperty("structuredContent");
  });

  test("ends the job by cancelling its call", async () => {
    const place = world();
    const { call } = await mcpClient(place, way);
    const abort = new AbortController();
    const running = call("exec", { command: "echo $$ > new; mv new pid; exec sleep 600" }, { signal: abort.signal });
    await expect.poll(() => existsSync(join(place.dir, "pid"))).toBe(true);
    abort.abort();
    await expect(running).rejects.toThrow();
    await gone(Number(place.read("pid")));
  });
});

test("a long wait sends progress", async () => {
  const place = world();
  const waits = PROTOCOLS.map(async (protocol) => {
    const { call } = await mcpClient(place, { protocol });
    const { jobId } = (await call("exec", { command: "cat", background: true, stdin: null, key: protocol })).details;
    const kills = [];
    const onprogress = () => kills.push(call("process", { action: "kill", jobId }));
    await call("process", { action: "poll", jobId, waitMs: 100 });
    const { details } = await call("process", { action: "poll", jobId, untilOutput: "never" }, { onprogress });
    await Promise.all(kills);
    return details.exitReason;
  });
  expect(await Promise.all(waits)).toEqual(["manual-cancel", "manual-cancel"]);
});

test("the server exits when its stdin closes, and jobs go on", async () => {
  const place = world();
  const input = [
    {
      id: 1,
      method: "initialize",
      params: { protocolVersion: PROTOCOLS[0], capabilities: {}, clientInfo: { name: "test", version: "0" } },
    },
  ].map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const first = await mcpClient(place);
  const { jobId, pid } = (await first.call("exec", { command: "sleep 600", background: true })).details;
  await first.client.close();
  expect((await place.cli(["mcp"], { input: input.join("") })).code).toBe(0);
  expect(isAlive(pid)).toBe(true);
  const second = await mcpClient(place);
  expect((await second.call("process", { action: "kill", jobId })).details.exitReason).toBe("manual-cancel");
});

test("a request over the limit stops the server, which says why", async () => {
  expect(await world().cli(["mcp"], { input: Buffer.alloc(105 * 2 ** 20, "x") })).toMatchObject({
    code: 125,
    stderr: expect.stringContaining("over the limit of 104 MiB"),
  });
});

test("flags choose the tools, and a call to any other is refused", async () => {
  const place = world();
  const subagent = await mcpClient(place, {
    args: ["--tools", "exec,browser", "--turn-type", "subagent", "--role", "browserUse"],
  });
  expect(await offered(subagent)).toEqual(["browser"]);
  expect(await subagent.call("exec", { command: "touch mark" })).toMatchObject({
    isError: true,
    details: { error: { code: "denied" } },
  });
  expect(readdirSync(place.dir)).toEqual([]);
  expect(await offered(await mcpClient(place, { args: ["--turn-type", "automation"] }))).toEqual(["exec", "process"]);
  expect(await offered(await mcpClient(place, { args: ["--ephemeral"] }))).toEqual(["exec"]);
});

test("a picture comes as image content", async () => {
  const { call } = await mcpClient(world(), { args: ["--tools", "exec,screenshot"] });
  const { jobId } = (await call("exec", { command: "read -p 'Name? '", pty: true })).details;
  expect((await call("screenshot", { jobId })).content[1]).toMatchObject({ type: "image", mimeType: "image/png" });
});

test.each([
  [["--root", "absent"], "--root is absent, which is not a directory."],
  [["--tools", "exce"], 'there is no tool "exce"'],
  [["--turn-type", "cron"], "not one of: chat, automation, subagent"],
  [["--http", "eighty"], "--http takes a port"],
])("hawser mcp %j says what is wrong", async (args, message) => {
  expect(await world().cli(["mcp", ...args])).toMatchObject({ code: 125, stderr: expect.stringContaining(message) });
});

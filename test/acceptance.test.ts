import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished } from "vitest";
import { CLI, isAlive, world } from "./support/hawser.js";
import { freePort } from "./support/jobs.js";
import { findProgram, testWith } from "./support/programs.js";

const SUITE = `import assert from "node:assert";
import { test } from "node:test";
for (let n = 0; n < 600; n++) test(\`case \${n}\`, () => assert.notEqual(n, 300, "the walrus is missing"));`;

testWith("vite")("an agent's day over MCP: a failing suite, a dev server, a restart and a kill", async () => {
  const { dir, env } = world({ "suite.test.mjs": SUITE, "index.html": "<h1>Hello</h1>" });
  async function startServer() {
    const client = new Client({ name: "agent", version: "1" });
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp", "--root", dir], env }),
    );
    onTestFinished(() => client.close());
    return {
      client,
      call: async (name, input) => (await client.callTool({ name, arguments: input }))._meta["hawser/result"],
    };
  }

  const first = await startServer();
  const tests = await first.call("exec", { command: "node --test --test-reporter=tap" });
  expect(tests.exitCode).toBe(1);
  expect(tests.output).toContain("walrus");
  const { matches } = await first.call("process", { action: "search", jobId: tests.jobId, pattern: "not ok.*case" });
  const failure = await first.call("process", {
    action: "log",
    jobId: tests.jobId,
    offset: matches[0].line,
    limit: 12,
  });
  expect(failure.output).toContain("the walrus is missing");

  const port = await freePort();
  const command = `${findProgram("vite")} --host 127.0.0.1 --port ${port}`;
  const { jobId, pid, met } = await first.call("exec", { command, background: true, untilPort: port });
  expect(met).toBe(true);
  await first.client.close();

  const second = await startServer();
  expect((await second.call("process", { action: "list" })).jobs[0]).toMatchObject({ jobId, status: "running" });
  expect(await (await fetch(`http://127.0.0.1:${port}`)).text()).toContain("<h1>Hello</h1>");
  const killed = await second.call("process", { action: "kill", jobId });
  expect(killed).toMatchObject({ exitReason: "manual-cancel" });
  expect(killed).not.toHaveProperty("leftovers");
  expect(isAlive(pid)).toBe(false);
});

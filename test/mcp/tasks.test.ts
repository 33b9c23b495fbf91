import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { expect, test } from "vitest";
import { world } from "../support/hawser.js";
import { mcpClient } from "./support.js";

const WAITS = "echo before; until [ -e go ]; do sleep 0.02; done; echo after; exit 3";

async function withTasks(place, transport) {
  const tasks = new TasksClientExtension();
  const connection = await mcpClient(place, { transport, extensions: [tasks] });
  return { ...connection, tasks, exec: (input) => tasks.callTool({ name: "exec", arguments: input }) };
}

test.each(["stdio", "http"])("over %s a long exec is a task, which outlives the server", async (transport) => {
  const place = world();
  const first = await withTasks(place, transport);
  const { task } = await first.exec({ command: WAITS, waitMs: 50 });
  expect(await first.tasks.get(task.taskId)).toMatchObject({ status: "working" });
  await first.client.close();

  writeFileSync(join(place.dir, "go"), "");
  const { tasks, call } = await withTasks(place, transport);
  const { result } = await tasks.waitFor(task.taskId, { pollIntervalMs: 10 });
  expect(result.content[0].text).toBe("before\nafter\nProcess exited with code 3.");
  expect(result._meta["hawser/result"]).toMatchObject({ jobId: task.taskId, exitCode: 3 });
  expect((await tasks.get(task.taskId)).result).toEqual(result);
  expect((await call("process", { action: "list" })).details.events).toBeUndefined();
});

test("cancelling a task kills its job, and another id is not found", async () => {
  const { exec, tasks, call } = await withTasks(world());
  const { task } = await exec({ command: "sleep 600" });
  await tasks.cancel(task.taskId);
  expect((await tasks.get(task.taskId)).status).toBe("cancelled");
  expect((await call("process", { action: "log", jobId: task.taskId })).details.exitReason).toBe("manual-cancel");
  await expect(tasks.get("absent")).rejects.toThrow(/not found/i);
});

test("a short command, a background job and a terminal are answered directly", async () => {
  const { exec } = await withTasks(world());
  for (const input of [
    { command: "true", waitMs: 30_000 },
    { command: WAITS, background: true },
    { command: WAITS, name: "web" },
    { command: WAITS, pty: true, waitMs: 50 },
  ]) {
    expect((await exec(input)).kind).toBe("result");
  }
});

test("a client without the extension gets the job handed back", async () => {
  const { call } = await mcpClient(world());
  expect((await call("exec", { command: WAITS, waitMs: 50 })).details.status).toBe("running");
});

test("a task's result is a digest, which keeps a failure in the middle", async () => {
  const { exec, tasks } = await withTasks(world());
  const command = "sleep 0.2; seq -f 'ok %g' 9000; echo 'error: the gasket is missing'; seq -f 'ok %g' 9000; exit 1";
  const { task } = await exec({ command, waitMs: 0 });
  const { result } = await tasks.waitFor(task.taskId, { pollIntervalMs: 10 });
  expect(result.content[0].text).toContain("error: the gasket is missing");
});

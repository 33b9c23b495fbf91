import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadBackend } from "../../src/process/load.js";

/** Whether the back end under test is the tuned one. */
export const tuned = (await loadBackend()).name === "linux";

/** For what only the tuned back end promises. docs/platforms.md lists those things. */
export const tunedTest = tuned ? test : Object.assign(() => {}, { for: () => () => {} });

/** Shell text that waits until the test calls `openGate`. */
export const GATE = "until [ -e gate ]; do sleep 0.01; done";

export function openGate(dir) {
  writeFileSync(join(dir, "gate"), "");
}

/** Sets the caller's variables for one test. `undefined` unsets. */
export function callerHas(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** A handle on a new background job. */
export async function start(hawser, command, params = {}, context = {}) {
  return hawser.job((await hawser.exec({ command, background: true, ...params }, context)).jobId);
}

/** A handle on a terminal job that has reached its first prompt. */
export async function atPrompt(hawser, command, params = {}) {
  const result = await hawser.exec({ command, pty: true, ...params });
  expect(result).toMatchObject({ status: "running", waitingForInput: true });
  return hawser.job(result.jobId);
}

/** Waits for a job's end without polling it, so that no position moves and no event is consumed. */
export async function ended(job, options = {}) {
  await expect.poll(async () => (await job.record()).endedAt, options).toBeDefined();
  return job;
}

export async function listen(host = "127.0.0.1") {
  const server = createServer().listen(0, host);
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { server, port: server.address().port };
}

export async function freePort() {
  const { server, port } = await listen();
  await once(server.close(), "close");
  return port;
}

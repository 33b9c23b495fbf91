import assert from "node:assert/strict";
import type { SpawnOptions } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { keeperStatus, stopKeeper } from "../../dist/client/keeper-control.js";
import { connect, type Hawser } from "../../dist/index.js";
import { ENV, outputOf } from "./programs.js";

export const CLI = join(import.meta.dirname, "../../dist/cli/hawser.cjs");
export const SCOPE = "bench";

/** A directory to work in, and a keeper of its own with default settings. */
export class World implements AsyncDisposable {
  readonly dir = mkdtempSync(join(tmpdir(), "world-"));
  readonly stateDir = join(this.dir, "state");
  readonly env: NodeJS.ProcessEnv;

  constructor(backend?: "portable") {
    this.env = { ...ENV, HOME: this.dir, HAWSER_HOME: this.stateDir, HAWSER_SCOPE: SCOPE, HAWSER_BACKEND: backend };
  }

  async connect(scope = SCOPE): Promise<Hawser> {
    // A keeper takes its back end from the environment of whoever starts it.
    await this.cli(["list"]);
    if (this.env.HAWSER_BACKEND) assert.equal((await keeperStatus(this.stateDir))?.backend, this.env.HAWSER_BACKEND);
    return connect({ stateDir: this.stateDir, scope, root: this.dir });
  }

  cli(args: string[], options?: SpawnOptions): Promise<string> {
    return outputOf([process.execPath, CLI, ...args], { cwd: this.dir, env: this.env, ...options });
  }

  async keeperPid(): Promise<number> {
    const status = await keeperStatus(this.stateDir);
    assert(status, "No keeper runs.");
    return status.pid;
  }

  async stopKeeper(): Promise<void> {
    await stopKeeper(this.stateDir, true);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stopKeeper();
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }
}

export function echo(hawser: Hawser): () => Promise<void> {
  return async () => assert.equal((await hawser.exec({ command: "echo hi" })).output, "hi\n");
}

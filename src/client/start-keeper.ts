import { spawn } from "node:child_process";
import { rm } from "node:fs";
import type { Socket } from "node:net";
import { HawserError } from "../protocol/errors.js";
import { packageFile } from "../protocol/package.js";
import type { StartReport } from "../protocol/session.js";

/**
 * Starts a keeper in a session of its own, and resolves once it listens, or has found another in its place.
 * An ephemeral one lasts until the returned lifeline is destroyed, or this process ends.
 */
export function startKeeper(stateDir: string, ephemeral: boolean): Promise<{ started: boolean; lifeline?: Socket }> {
  const { PATH, HAWSER_BACKEND } = process.env;
  const node = process.versions.bun || process.versions.deno ? "node" : process.execPath;
  const child = spawn(node, [packageFile("dist/keeper/keeper.cjs"), stateDir, ...(ephemeral ? ["--ephemeral"] : [])], {
    cwd: "/",
    detached: true,
    env: { PATH, HAWSER_BACKEND, ELECTRON_RUN_AS_NODE: "1" },
    stdio: [ephemeral ? "pipe" : "ignore", "pipe", "pipe"],
  });
  const lifeline = (child.stdin as Socket | null) ?? undefined;
  lifeline?.unref?.();
  // One that is killed cannot delete its logs itself.
  if (ephemeral) child.once("exit", () => rm(stateDir, { recursive: true, force: true }, () => {}));

  return new Promise((resolve, reject) => {
    const fail = (why: string): void =>
      reject(new HawserError("keeper_unavailable", `The keeper did not start: ${why}`));
    let stderr = "";
    child.stderr?.on("data", (chunk) => (stderr += chunk));
    child.on("error", (error) => fail(`${error.message}. It needs Node 20 or later.`));
    // One that was killed as it started is as good as one that lost the race: the caller looks again.
    child.on("close", (code, signal) =>
      signal === "SIGKILL" ? resolve({ started: false }) : fail(stderr || `code ${code}`),
    );
    child.stdout?.once("data", (line) => {
      const { started, error }: StartReport = JSON.parse(line);
      child.stdout?.destroy();
      child.stderr?.destroy();
      child.unref();
      if (error) reject(new HawserError(error.code, error.message));
      else resolve({ started, lifeline });
    });
  });
}

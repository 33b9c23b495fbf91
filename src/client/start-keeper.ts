import { spawn } from "node:child_process";
import { closeSync, openSync, rm } from "node:fs";
import type { Socket } from "node:net";
import { HawserError, messageOf } from "../protocol/errors.js";
import { keeperProgram, nodeProgram, packageFile } from "../protocol/package.js";
import type { StartReport } from "../protocol/session.js";
import { lockIn } from "../protocol/state-dir.js";

/** Some hosts kill all their descendants as they exit, so the keeper is left to init by a shell that exits at once. */
const DISOWN = ["/bin/sh", "-c", '"$@" &', "sh"];

/**
 * Starts a keeper in a session of its own, and resolves once it listens, or has found another in its place.
 * An ephemeral one lasts until the returned lifeline is destroyed, or this process ends.
 */
export function startKeeper(stateDir: string, ephemeral: boolean): Promise<{ started: boolean; lifeline?: Socket }> {
  checkWritable(stateDir);
  const { PATH, HAWSER_BACKEND } = process.env;
  const keeper = [...keeperProgram(), stateDir];
  const mayHold = process.platform === "linux" && HAWSER_BACKEND !== "portable";
  const holder = mayHold ? [nodeProgram(), packageFile("dist/holder/holder.cjs")] : [];
  const [program = "", ...args] = ephemeral ? [...keeper, "--ephemeral"] : [...DISOWN, ...holder, ...keeper];
  const child = spawn(program, args, {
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
    child.on("close", () => (stderr ? fail(stderr) : resolve({ started: false })));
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

/** A keeper could not say why as exactly, and would cost its start on every call. */
function checkWritable(stateDir: string): void {
  try {
    closeSync(openSync(lockIn(stateDir), "a", 0o600));
  } catch (cause) {
    throw new HawserError("state_dir_refused", `Cannot keep state in ${stateDir}: ${messageOf(cause)}.`, { cause });
  }
}

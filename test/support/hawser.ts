import { execFile, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { keeperStatus, stopKeeper } from "../../src/client/keeper-control.js";
import { connect } from "../../src/index.js";
import { scratch } from "./scratch.js";

export const CLI = join(import.meta.dirname, "../../dist/cli/hawser.cjs");
export const LIBRARY = join(import.meta.dirname, "../../dist/index.js");

/** A project directory and a state directory of this test's own. Its keeper and jobs end with the test. */
export function world(files = {}) {
  const dir = scratch(files);
  const stateDir = join(scratch(), "state");
  const env = { ...process.env, HAWSER_HOME: stateDir, HAWSER_SCOPE: "test" };
  onTestFinished(() => stopKeeper(stateDir, true));

  return {
    dir,
    stateDir,
    env,
    async connect(options = {}) {
      const hawser = await connect({ stateDir, scope: "test", root: dir, ...options });
      onTestFinished(() => hawser.close());
      return hawser;
    },
    /** Runs the built CLI to its end. */
    cli(args, { input = "", ...options } = {}) {
      return new Promise((resolve) => {
        const settings = { cwd: dir, env, maxBuffer: 2 ** 28, ...options };
        const child = execFile(process.execPath, [CLI, ...args], settings, (error, stdout, stderr) =>
          resolve({ code: error?.code ?? 0, stdout, stderr }),
        );
        child.stdin.on("error", () => {}).end(input);
      });
    },
    /** Starts another host, in a process group of its own. Its script has `connect`. */
    host(script, options = {}) {
      const args = ["--input-type=module", "-e", `import { connect } from ${JSON.stringify(LIBRARY)};\n${script}`];
      const stdio = ["pipe", "pipe", "inherit"];
      const child = spawn(process.execPath, args, { cwd: dir, env, detached: true, stdio, ...options });
      onTestFinished(() => void child.kill("SIGKILL"));
      return child;
    },
    keeper: () => keeperStatus(stateDir),
    killKeeper: () => killKeeperAndHolder(stateDir),
    /** Kills the keeper alone. */
    async crashKeeper() {
      const { pid } = await keeperStatus(stateDir);
      process.kill(pid, "SIGKILL");
      await gone(pid);
    },
    read: (name) => readFileSync(join(dir, name), "utf8"),
  };
}

/** The holder first, so that nothing takes over. */
export async function killKeeperAndHolder(stateDir) {
  const { pid, holderPid } = await keeperStatus(stateDir);
  for (const victim of [holderPid, pid].filter(Boolean)) {
    process.kill(victim, "SIGKILL");
    await gone(victim);
  }
}

/** A world, with a connection to it. */
export async function connected(options = {}, files = {}) {
  const place = world(files);
  return { ...place, hawser: await place.connect(options) };
}

/** A zombie does not count, once its last thread has gone and with it its files and locks. */
export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return (
      process.platform !== "linux" || !/^State:\tZ.*^Threads:\t1$/ms.test(readFileSync(`/proc/${pid}/status`, "latin1"))
    );
  } catch {
    return false;
  }
}

export function gone(pid) {
  return expect.poll(() => isAlive(pid)).toBe(false);
}

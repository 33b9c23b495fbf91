import { spawnSync } from "node:child_process";
import { guardLaunch } from "../../src/guard/guard.js";

/** A launch of `command` in bash, as the keeper would describe it. */
export function launchOf(command, dir, more = {}) {
  return {
    command,
    argv: ["/bin/bash", "-c", command],
    cwd: dir,
    explicitEnv: {},
    terminal: false,
    project: dir,
    stateDir: `${dir}/.state`,
    ...more,
    env: { PATH: "/usr/bin:/bin", HOME: dir, ...more.env, ...more.explicitEnv },
  };
}

export function run({ argv, env, cwd }) {
  const { status, stdout, stderr } = spawnSync(argv[0], argv.slice(1), {
    env,
    cwd,
    stdio: ["ignore", "pipe", "pipe"],
    encoding: "utf8",
  });
  return { status, stdout, stderr };
}

/** Runs what the guards let through. */
export async function runGuarded(launch, guards) {
  return run(await guardLaunch(launch, { approved: new Set(), ...guards }));
}

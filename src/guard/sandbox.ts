import { HawserError, messageOf } from "../protocol/errors.js";
import type { CustomSandbox, Sandbox } from "../settings/settings.js";
import type { GuardedLaunch, Launch } from "./launch.js";

export async function applySandbox(launch: Launch, sandbox: Sandbox): Promise<GuardedLaunch> {
  try {
    if ("prepare" in sandbox) return await prepare(launch, sandbox);
    const { confineToWorkspace } = await import("./workspace.js");
    return await confineToWorkspace(launch, sandbox);
  } catch (error) {
    const message = `The sandbox "${sandbox.name}" could not be set up, so nothing was run: ${messageOf(error)}`;
    throw new HawserError("sandbox_unavailable", message, { cause: error });
  }
}

async function prepare(launch: Launch, sandbox: CustomSandbox): Promise<GuardedLaunch> {
  const { jobId, command, argv, cwd, env, terminal } = launch;
  const prepared = await sandbox.prepare({ jobId, command, argv: [...argv], cwd, env: { ...env }, pty: terminal });
  if (
    !Array.isArray(prepared?.argv) ||
    prepared.argv.length === 0 ||
    !prepared.argv.every((word) => typeof word === "string")
  ) {
    throw new Error("`prepare` must give an object whose `argv` is a list of strings.");
  }
  return { argv: prepared.argv, env: prepared.env ?? env, cwd: prepared.cwd ?? cwd, stdin: prepared.stdin };
}

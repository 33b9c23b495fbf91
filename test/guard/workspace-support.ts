import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { guardLaunch } from "../../src/guard/guard.js";
import { findProgram, testWith } from "../support/programs.js";
import { launchOf } from "./support.js";

export const sandboxTest = testWith("bwrap");
export const sandbox = { name: "workspace" };
export const PATH = [dirname(findProgram("bwrap") ?? "/bin/bwrap"), "/usr/bin", "/bin"].join(":");

const IDENTITY = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((who) => [
    [`GIT_${who}_NAME`, "test"],
    [`GIT_${who}_EMAIL`, "test@example.com"],
  ]),
);

/** Runs a command in the sandbox. `denial` is what its result would say of that. */
export async function confined(command, dir, more = {}, options = {}) {
  const env = { PATH, ...IDENTITY, ...(more.home && { HOME: more.home }), ...more.env };
  const guards = { sandbox: { ...sandbox, ...options }, approved: new Set() };
  const { argv, explain, ...place } = await guardLaunch(launchOf(command, dir, { ...more, env }), guards);
  const child = spawn(argv[0], argv.slice(1), { ...place, stdio: ["ignore", "pipe", "pipe"] });
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { status, stdout, stderr, denial: explain(stdout + stderr) };
}

/** Runs a script outside the sandbox. */
export function outside(script, cwd) {
  return execFileSync("sh", ["-ec", script], {
    cwd,
    env: { PATH, HOME: cwd, ...IDENTITY },
    encoding: "utf8",
    stdio: "pipe",
  });
}

/** Unlike a scratch directory, which lies in /tmp, this one can be seen from the sandbox. */
export function visibleDirectory(files = {}) {
  const dir = realpathSync(mkdtempSync(join(homedir(), "hawser-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

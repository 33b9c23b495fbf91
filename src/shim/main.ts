// shim.cjs HOST SCRIPT PROGRAM ARGUMENT…: runs a command of a host's shell tool as a job, in place of the host's shell.
// SCRIPT is the one that `hawser setup` wrote, which has started this.
import { constants } from "node:os";
import { HAWSER_FAILED } from "../cli/exit-code.js";
import { messageOf } from "../protocol/errors.js";
import { hosts } from "../setup/hosts/index.js";
import { KEPT_PREFIX } from "../setup/scripts.js";
import { type Ending, intercept, NotStarted } from "./intercept.js";

/** Node would dump its own core for these, so they are reported as a shell reports them. */
const DUMPS_CORE = /^SIG(ABRT|BUS|FPE|ILL|IOT|QUIT|SEGV|SYS|TRAP|XCPU|XFSZ)$/;

const [name, script = "", ...argv] = process.argv.slice(2);

// Otherwise `pkill node`, and `pkill -f` with any word of the command, would find this process.
process.title = "hawser";

for (const [kept, value] of Object.entries(process.env)) {
  if (!kept.startsWith(KEPT_PREFIX)) continue;
  process.env[kept.slice(KEPT_PREFIX.length)] = value;
  delete process.env[kept];
}

async function main(): Promise<Ending> {
  try {
    const host = hosts.find((host) => host.name === name);
    if (!host?.shell) throw new NotStarted(`this version does not know the host ${name}`);
    return await intercept(host.name, host.shell, argv);
  } catch (error) {
    if (error instanceof NotStarted) return runPlainly(error.message);
    process.stderr.write(`hawser: ${messageOf(error)}\n`);
    return HAWSER_FAILED;
  }
}

/** The script refuses, if Hawser's settings have a guard. */
async function runPlainly(why: string): Promise<Ending> {
  const { spawn } = await import("node:child_process");
  process.stderr.write(`hawser: Nothing is masked in this command: ${why}\n`);
  const child = spawn(script, ["--plainly", ...argv], { stdio: "inherit" });
  return new Promise((resolve) => child.on("exit", (code, signal) => resolve(signal ?? code ?? undefined)));
}

function end(ending: Ending = HAWSER_FAILED): never {
  if (typeof ending === "number") process.exit(ending);
  if (!DUMPS_CORE.test(ending)) {
    // Taking the last listener off restores the default action, also where Node had its own.
    if (ending !== "SIGKILL") process.on(ending, () => {}).removeAllListeners(ending);
    process.kill(process.pid, ending);
  }
  process.exit(128 + constants.signals[ending]);
}

void main().then(end);

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { text } from "node:stream/consumers";
import { messageOf } from "../protocol/errors.js";
import { markersIn } from "../secrets/markers.js";
import type { Host, HostShell } from "./host.js";
import { hosts } from "./hosts/index.js";
import { isInstalled, isSetUp, proposeSetup, type User, whatWasAdded } from "./setup.js";

const PROBE_TIMEOUT_MS = 20_000;

export interface HostCheck {
  status: "ok" | "note" | "failed";
  detail: string;
}

/** Runs a command through each host's route, as the host would, and sees that it comes back masked. */
export async function checkHosts(user: User, redacts: boolean): Promise<HostCheck[]> {
  const checks: HostCheck[] = [];
  for (const host of hosts) {
    const found = (status: HostCheck["status"], what: string): HostCheck => ({
      status,
      detail: `${host.title}: ${what}${status === "ok" ? "" : `. Run: hawser setup ${host.name}`}`,
    });
    try {
      if (isSetUp(host, user)) {
        const works = await checkHost(host, user, redacts);
        const isCurrent = proposeSetup(host, user).differences.length === 0;
        checks.push(isCurrent ? found("ok", works) : found("note", `${works}, but setup would now differ`));
      } else if (isInstalled(host, user)) checks.push(found("note", "not set up"));
    } catch (error) {
      checks.push(found("failed", messageOf(error)));
    }
  }
  return checks;
}

async function checkHost(host: Host, user: User, redacts: boolean): Promise<string> {
  const { altered, programs, script } = whatWasAdded(host, user);
  if (altered.length > 0) throw new Error(`${altered.join(" and ")} no longer has what setup added`);
  const gone = programs.find((file) => !existsSync(file));
  if (gone) throw new Error(`it was set up with ${gone}, which is gone`);
  if (!host.shell || !script) return "its settings name the MCP server";

  const secret = randomBytes(16).toString("hex");
  const output = await probe(host.shell, script, { ...user.env, PROBE_TOKEN: secret });
  if (markersIn(output).length > 0) return "a command ran through its shell, and came back masked";
  if (output.includes("Denied by policy")) return "a command reached Hawser's policy through its shell";
  if (!output.includes(secret)) throw new Error(`its shell ran no command: ${output.trim()}`);
  if (redacts) throw new Error("its shell works, but not through Hawser");
  return "a command ran through its shell";
}

async function probe(shell: HostShell, script: string, env: User["env"]): Promise<string> {
  const { argv, env: own } = shell.probe(script, 'echo "$PROBE_TOKEN"');
  const child = spawn(argv[0] as string, argv.slice(1), {
    cwd: "/",
    env: { ...env, ...own, HAWSER_SCOPE: "hawser doctor" },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
    timeout: PROBE_TIMEOUT_MS,
    killSignal: "SIGKILL",
  });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  return stdout + stderr;
}

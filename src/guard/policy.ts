import { createHash } from "node:crypto";
import { HawserError, messageOf } from "../protocol/errors.js";
import { KIB } from "../protocol/limits.js";
import { shellQuote } from "../protocol/quote.js";
import { Threads } from "../protocol/threads.js";
import type { ApprovalRequest, Approve, Policy } from "../settings/settings.js";
import type { Launch } from "./launch.js";

export interface PolicyGuards {
  policy?: Policy;
  approve?: Approve;
  /** Remembers the launches that were approved with "always". */
  approved: Set<string>;
}

export async function enforcePolicy(launch: Launch, { policy = {}, approve, approved }: PolicyGuards): Promise<void> {
  const { security = "full", ask = "off", allow = [] } = policy;
  if (security === "deny") throw refusal("this host allows no commands", "");

  const miss = security === "full" ? undefined : await findMiss(launch, allow);
  if (miss === undefined && ask !== "always") return;
  const reason = miss ?? "every command needs approval";
  const advice = miss === undefined ? "" : describeAllowlist(allow);
  if (ask === "off") throw refusal(reason, advice);

  const identity = identify(launch);
  if (approved.has(identity)) return;
  if (!approve) throw refusal(`${reason}, and there is nobody to ask`, advice);

  const answer = await askFor(launch, reason, approve);
  if (answer === "always") approved.add(identity);
  else if (answer !== "once") throw refusal(`${reason}, and approval was not given`, advice);
}

/** A longer command may take the parser long enough to hold up other calls. */
const SHORT_COMMAND = 4 * KIB;

const inspectors = new Threads<[Launch, readonly string[]], string | undefined>(
  "dist/guard/inspect-thread.js",
  "check of the command",
);

/** Kept, because a repeated `import()` costs more than the check itself. */
let inspector: Promise<typeof import("./inspect.js")> | undefined;

async function findMiss(launch: Launch, allow: readonly string[]): Promise<string | undefined> {
  if ((launch.command ?? launch.argv.join(" ")).length > SHORT_COMMAND) {
    return inspectors.run([{ ...launch, stdin: undefined }, allow]);
  }
  inspector ??= import("./inspect.js");
  return (await inspector).findMiss(launch, allow);
}

async function askFor(launch: Launch, reason: string, approve: Approve): Promise<unknown> {
  const { command, argv, cwd, explicitEnv, stdin } = launch;
  const shown = command ?? argv.map(shellQuote).join(" ");
  const question: ApprovalRequest = { command: shown, cwd, env: { ...explicitEnv }, reason, ...(stdin && { stdin }) };
  try {
    return await approve(question);
  } catch (error) {
    throw refusal(`${reason}, and asking for approval failed (${messageOf(error)})`, "");
  }
}

/** "Always" covers this command with this input and these variables in this directory, and nothing like it. */
function identify({ command, argv, cwd, explicitEnv, stdin, shellFunctions = [] }: Launch): string {
  const variables = Object.entries(explicitEnv).sort(([a], [b]) => a.localeCompare(b));
  return createHash("sha256")
    .update(JSON.stringify([command ?? argv, cwd, variables, stdin, shellFunctions]))
    .digest("base64");
}

const SHOWN_ENTRIES = 40;

function describeAllowlist(allow: readonly string[]): string {
  if (allow.length === 0) return " The allowlist is empty.";
  const more = allow.length > SHOWN_ENTRIES ? `, and ${allow.length - SHOWN_ENTRIES} more` : "";
  return ` Allowed: ${allow.slice(0, SHOWN_ENTRIES).join(", ")}${more}.`;
}

function refusal(reason: string, advice: string): HawserError {
  return new HawserError("denied", `Denied by policy: ${reason}. Nothing was run.${advice}`, { details: { reason } });
}

import type { Shell, ShellAction, ShellOutputResult } from "@openai/agents";
import type { Client, ExecParams } from "../client/client.js";
import type { CallContext } from "../client/link.js";
import { isHawserError } from "../protocol/errors.js";
import type { JobResult } from "../protocol/results.js";
import { hasEnded, resultFooter, withFinalNewline } from "../protocol/text.js";
import { firstBytes, lastBytes } from "../text/budget.js";

/** The rest of a limit is left for the other stream, and for the note on what was cut. */
const OUTPUT_SHARE = 0.8;
const CUT = "\n[... cut ...]\n";

export interface ShellOptions extends Pick<ExecParams, "workdir" | "env" | "shell" | "timeoutSec"> {
  context?: Omit<CallContext, "effectId">;
}

/** A `Shell` for the `shellTool` of the OpenAI Agents SDK. It runs an action's commands one after another. */
export function hawserShell(hawser: Client, { context, ...defaults }: ShellOptions = {}): Shell {
  async function run(command: string, { timeoutMs, maxOutputLength }: ShellAction): Promise<ShellOutputResult> {
    const timeoutSec = timeoutMs ? timeoutMs / 1000 : defaults.timeoutSec;
    const forModel = {
      ...context,
      fromTool: true,
      maxOutputBytes: maxOutputLength && Math.ceil(maxOutputLength * OUTPUT_SHARE),
    };
    try {
      const result = await hawser.exec({ ...defaults, command, timeoutSec, streams: "separate" }, forModel);
      if (hasEnded(result)) return outputOf(result);
      // The SDK's shell has no way to answer a prompt, or to come back to a job.
      const killed = await hawser.job(result.jobId).kill({}, context);
      return outputOf({ ...result, ...killed, note: "It was killed, because it was waiting for input." });
    } catch (error) {
      if (!isHawserError(error) || error.code === "cancelled") throw error;
      return { stdout: "", stderr: error.message, outcome: { type: "exit", exitCode: null } };
    }
  }

  return {
    async run(action) {
      const { commands, maxOutputLength } = action;
      const output: ShellOutputResult[] = [];
      for (const command of commands) output.push(within(maxOutputLength, await run(command, action)));
      return { output, maxOutputLength };
    },
  };
}

function outputOf(result: JobResult): ShellOutputResult {
  const { stdout = "", stderr = "", exitReason, exitCode = null, status, note, leftovers } = result;
  const exitCodeSaysAll = status === "completed" && !note && !leftovers;
  return {
    stdout,
    stderr: exitCodeSaysAll ? stderr : withFinalNewline(stderr) + resultFooter(result),
    outcome: exitReason === "timeout" ? { type: "timeout" } : { type: "exit", exitCode },
  };
}

/** The limit is for each command. A stream that needs less than half of it leaves the rest to the other. */
function within(limit: number | undefined, { stdout, stderr, ...rest }: ShellOutputResult): ShellOutputResult {
  const room = limit ?? Infinity;
  const errors = cutMiddle(stderr, Math.max(Math.floor(room / 2), room - stdout.length));
  return { ...rest, stdout: cutMiddle(stdout, room - errors.length), stderr: errors };
}

function cutMiddle(text: string, length: number): string {
  if (text.length <= length) return text;
  if (length <= CUT.length) return lastBytes(text, length);
  const half = Math.floor((length - CUT.length) / 2);
  return firstBytes(text, half) + CUT + lastBytes(text, half);
}

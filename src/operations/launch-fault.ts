import { runsOnlyOnce } from "../protocol/effect-key.js";
import { messageOf } from "../protocol/errors.js";
import { SERVICE_NAME, SERVICE_NAME_RULE } from "../protocol/parameters.js";
import type { Origin } from "../protocol/results.js";
import { compilePattern } from "../text/pattern.js";
import type { LaunchParams } from "./call.js";

/** What is wrong with a launch whose parameters each have the right type. */
export function launchFault(params: LaunchParams, origin: Origin): string | undefined {
  const { command, argv, key, shell, pty, cols, rows, streams, name, restartOn, alert, computer } = params;
  return (
    [
      command === undefined && argv === undefined && "command is required",
      command !== undefined && argv !== undefined && !params.intercepted && "give command or argv, not both",
      command?.trim() === "" && !params.intercepted && "command is empty",
      key === "" && "key is empty. Leave it out to run the command anew each time",
      argv !== undefined && !argv[0] && "argv must start with a program",
      argv !== undefined && shell !== undefined && "a named shell takes a command, not argv",
      !pty && (cols ?? rows) !== undefined && "cols and rows need pty",
      pty && streams === "separate" && "a terminal has one stream, so pty cannot go with separate streams",
      name !== undefined && !SERVICE_NAME.test(name) && `name ${SERVICE_NAME_RULE}`,
      name === undefined &&
        (restartOn === "failure" || alert) &&
        "restartOn and alert are for a service, so give a name",
      name !== undefined &&
        computer !== undefined &&
        "a service runs on this computer, so name cannot go with computer",
      restartOn === "failure" && runsOnlyOnce({ key, name, origin }) && "a job with a key is never restarted",
      alert && patternFault("alert", alert),
    ].find(Boolean) || undefined
  );
}

export function patternFault(parameter: string, pattern: string): string | undefined {
  try {
    return void compilePattern(pattern);
  } catch (error) {
    return `${parameter}: ${messageOf(error).replace(/\.$/, "")}`;
  }
}

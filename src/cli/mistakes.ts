import { errnoOf, HawserError, messageOf, toHawserError } from "../protocol/errors.js";
import { type OperationName, operations, parameterNames } from "../protocol/operations.js";
import { flagOf } from "./flags.js";

/** Node would advise `-- -l` for the -l of `hawser exec ls -l`. */
const FOR_ANOTHERS_FLAG: Record<string, string> = {
  exec: "If it is the command's, put the whole command in quotes.",
  warm: "The handler's arguments come after --, as in: hawser warm eslint -- --fix src",
};

export function unknownCommand(name: string, commands: string[]): HawserError {
  const advice = name.startsWith("-") ? "Flags come after the command." : suggestion(name, commands);
  const sentences = [`Unknown command "${name}".`, advice, "See hawser --help."];
  return new HawserError("invalid_params", sentences.filter(Boolean).join(" "));
}

/** Any error of a command, with Node's complaints about flags put in Hawser's terms. */
export function explain(error: unknown, command: string): HawserError {
  if (!errnoOf(error)?.startsWith("ERR_PARSE_ARGS")) return toHawserError(error);
  const [, flag = ""] = /^Unknown option '--([^']+)'/.exec(messageOf(error)) ?? [];
  const known = flag && Object.hasOwn(operations, command) ? parameterNames(command as OperationName) : [];
  const flags = known.map((name) => `--${flagOf(name)}`);
  const advice = suggestion(`--${flag}`, flags) ?? FOR_ANOTHERS_FLAG[command];
  const message = messageOf(error).replace(/\. To specify.*/s, (nodes) => (advice ? `. ${advice}` : nodes));
  return new HawserError("invalid_params", `${message}\nSee hawser ${command} --help.`);
}

/** For a name that was cut short or made longer, as `--timeout` and `logs` are. */
function suggestion(given: string, names: string[]): string | undefined {
  const near = names.filter((name) => name.startsWith(given) || given.startsWith(name));
  return given && near.length > 0 ? `Did you mean ${near.join(" or ")}?` : undefined;
}

// A plan is all that decides how a program starts. It is made once, from one call and its caller's state at that
// moment, and nothing changes it: `admit` derives from it what really runs.
import type { Environment, Io } from "../process/backend.js";
import { type Script, shellArgv } from "../process/shell.js";
import { HawserError } from "../protocol/errors.js";
import type { Params } from "../protocol/operations.js";
import { shellQuote } from "../protocol/quote.js";
import type { Caller } from "../protocol/session.js";
import { assignedSecrets } from "../secrets/assigned-secrets.js";
import { createRedactor, type Redactor } from "../secrets/redactor.js";
import type { Settings } from "../settings/settings.js";
import { directoryFault, inheritedEnvironment, resolveWorkdir, withoutHidden } from "./environment.js";

const DEFAULT_SIZE = { cols: 120, rows: 40 };
export const DEFAULT_TIMEOUT_SEC = 1800;

export interface Plan {
  /** The caller's text, unless it gave `argv`. */
  readonly command?: string;
  readonly argv: string[];
  /** Where the command runs, as answers and records name it. */
  readonly directory: string;
  /** Where its first process starts. */
  readonly cwd: string;
  readonly env: Environment;
  /** The part of `env` that the call or its named shell set. */
  readonly explicitEnv: Environment;
  /** The `PORT` that it was given as a service. */
  readonly port?: number;
  readonly umask?: number;
  readonly io: Io;
  /** Fed to it, and followed by end of file. */
  readonly stdin?: string | Buffer;
  readonly timeoutSec?: number;
  /** Nobody asked for that timeout. */
  readonly timeoutIsDefault?: boolean;
  readonly idleTimeoutSec?: number;
  readonly redact: Settings["redact"];
  /** The variables that may hold its secrets. */
  readonly secrets: Environment;
  /** Its output is redacted as it comes, for `streamRedacted`. */
  readonly streamsRedacted?: boolean;
  /** The names of the functions that its named shell carries. */
  readonly shellFunctions?: string[];
  /** Files that it must be able to write, in a sandbox too. */
  readonly reachable?: string[];
}

export interface PlanParams extends Omit<Params<"exec">, "stdin"> {
  stdin?: string | Buffer;
  /** The caller wraps the program: it feeds stdin, and takes the live bytes. */
  wrapped?: boolean;
  /** `argv` is an agent host's own shell, which runs `command`. Nothing is added to its environment. */
  intercepted?: boolean;
  /** Whether a wrapper has any stdin to feed. Default: yes. */
  feeds?: boolean;
  reachable?: string[];
}

/** What a named shell adds to one of its commands. */
export interface ShellStart extends Pick<Plan, "shellFunctions" | "reachable"> {
  script: Script;
  /** Its directory, unless the call names another. */
  directory?: string;
  /** The script enters the directory, because a launch cannot pass on a name that is not UTF-8. */
  entersDirectory: boolean;
  /** `undefined` unsets a variable. */
  variables: Record<string, string | undefined>;
}

export type PlanSettings = Pick<Settings, "hideEnv" | "redact">;

export function planOf(params: PlanParams, caller: Caller, settings: PlanSettings, shell?: ShellStart): Plan {
  const { command, background, pty, wrapped } = params;
  const directory = shell?.directory ?? usableDirectory(params, caller);
  const { env, explicitEnv } = params.intercepted
    ? { env: withoutHidden(caller.env, settings.hideEnv ?? []), explicitEnv: {} }
    : environmentOf(inheritedBy(params, caller, settings), shell, params.env, directory);
  return {
    command,
    argv: params.argv ?? shellArgv(shell?.script ?? command ?? ""),
    directory,
    cwd: shell?.entersDirectory ? "/" : directory,
    env,
    explicitEnv,
    umask: caller.umask,
    io: ioOf(params),
    stdin: params.stdin,
    timeoutSec: params.timeoutSec ?? (background || pty || wrapped ? 0 : DEFAULT_TIMEOUT_SEC),
    timeoutIsDefault: params.timeoutSec === undefined,
    idleTimeoutSec: params.idleTimeoutSec,
    redact: settings.redact,
    secrets: secretsOf(params, env),
    shellFunctions: shell?.shellFunctions,
    reachable: shell?.reachable ?? params.reachable,
    streamsRedacted: params.intercepted,
  };
}

export function withPort(plan: Plan, port: number): Plan {
  return { ...plan, port, env: { ...plan.env, PORT: String(port) } };
}

/** The command as one line of shell, before redaction. */
export function commandLineOf({ command, argv = [] }: Pick<PlanParams, "command" | "argv">): string {
  return command ?? argv.map(shellQuote).join(" ");
}

/** `env`, and what the command assigns itself. */
export function secretsOf({ command, argv = [] }: Pick<PlanParams, "command" | "argv">, env: Environment): Environment {
  const assigned = assignedSecrets(command ?? argv.join(" "));
  return assigned ? { ...env, ...assigned } : env;
}

/** A new one each time, since a redactor holds the state of one stream. */
export function redactorOf({ redact, secrets }: Pick<Plan, "redact" | "secrets">): Redactor {
  return createRedactor({ redact, env: secrets });
}

function usableDirectory({ workdir = "." }: PlanParams, caller: Caller): string {
  return checkDirectory(resolveWorkdir(workdir, caller.cwd, caller.env));
}

export function checkDirectory(directory: string): string {
  const fault = directoryFault(directory);
  if (fault) throw new HawserError("invalid_workdir", `The directory ${directory} ${fault}. Nothing was run.`);
  return directory;
}

/** A caller's state seldom changes between two calls, so what is derived from it is kept. */
const inherited = new WeakMap<Caller, Map<string, Environment>>();

function inheritedBy(
  { pty = false, wrapped = false }: PlanParams,
  caller: Caller,
  { hideEnv = [] }: PlanSettings,
): Environment {
  const known = inherited.get(caller) ?? new Map<string, Environment>();
  const key = JSON.stringify([pty, wrapped, hideEnv]);
  const env = known.get(key) ?? inheritedEnvironment(caller.env, hideEnv, pty, wrapped);
  inherited.set(caller, known.set(key, env));
  return env;
}

function environmentOf(
  inherited: Environment,
  shell: ShellStart | undefined,
  given: Environment | undefined,
  directory: string,
): Pick<Plan, "env" | "explicitEnv"> {
  if (!shell && !given && inherited.PWD === directory) return { env: inherited, explicitEnv: {} };
  const explicit = { ...shell?.variables, ...given };
  return { env: withoutUnset({ ...inherited, PWD: directory, ...explicit }), explicitEnv: withoutUnset(explicit) };
}

function withoutUnset(env: Record<string, string | undefined>): Environment {
  return Object.fromEntries(Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined));
}

function ioOf(params: PlanParams): Io {
  const { pty, cols = DEFAULT_SIZE.cols, rows = DEFAULT_SIZE.rows, streams = "merged" } = params;
  if (pty) return { kind: "terminal", cols, rows };
  const open = params.background || (params.feeds ?? params.wrapped) || params.stdin !== undefined;
  return { kind: "pipes", stdin: open ? "open" : "null", streams };
}

// What a scenario runs, and with which variables.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { withoutHidden } from "../../engine/environment.js";
import { type Plan, planOf } from "../../engine/plan.js";
import type { Environment } from "../../process/backend.js";
import type { Caller } from "../../protocol/session.js";
import { isInput, type Scenario } from "../scenario.js";
import type { Workspace } from "./workspace.js";

/** With a job's own defaults, which include a UTF-8 locale, this is all that a program in a fixture starts from. */
const FIXED: Environment = { TZ: "UTC", SHELL: "/bin/sh", USER: "user", LOGNAME: "user" };
/** These would lead a program out of its private home directory. */
const HOME_VARIABLES = ["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];
const FIXTURE_UMASK = 0o022;
const SCENARIO_DIR = /\$(?:SCENARIO_DIR\b|\{SCENARIO_DIR\})/g;

export function planOfScenario(scenario: Scenario, workspace: Workspace, caller: Caller, hideEnv?: string[]): Plan {
  const { command, terminal, steps, timeoutSec, idleTimeoutSec, inheritEnv = [], base = "" } = scenario;
  const { cwd, directories } = workspace;
  const inherited = directories
    ? { ...FIXED, ...directories, ...only(withoutHidden(caller.env, HOME_VARIABLES), ["PATH", ...inheritEnv]) }
    : caller.env;
  const program = { command, argv: argvOf(scenario, workspace), env: ownVariables(scenario) };
  const plan = planOf(
    { ...program, ...terminal, pty: terminal !== false, timeoutSec, idleTimeoutSec },
    { cwd, env: { ...inherited, SCENARIO_DIR: base }, umask: directories ? FIXTURE_UMASK : caller.umask },
    // The capture redacts what it keeps, and the engine's log is never shown.
    { hideEnv, redact: false },
  );
  // A job's `GPG_TTY` names its terminal, which is another in each run.
  const isKept = ([name]: [string, string]): boolean =>
    name in scenario.env ? scenario.env[name] !== null : name !== "GPG_TTY";
  return {
    ...plan,
    env: Object.fromEntries(Object.entries(plan.env).filter(isKept)),
    io: terminal ? plan.io : { kind: "pipes", stdin: steps.some(isInput) ? "open" : "null", streams: "separate" },
  };
}

/** A program with a relative path is the fixture's if the fixture has it, and is otherwise beside the scenario. */
function argvOf({ argv, fixture, base = "" }: Scenario, { cwd }: Workspace): string[] | undefined {
  if (!argv) return undefined;
  const [program = "", ...args] = argv.map((arg) => arg.replace(SCENARIO_DIR, () => base));
  const isBeside = fixture && program.includes("/") && !existsSync(resolve(cwd, program));
  return [isBeside ? resolve(base, program) : program, ...args];
}

/** The variables that the scenario sets. */
export function ownVariables({ env, base = "" }: Scenario): Environment {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value === null ? [] : [[name, value.replace(SCENARIO_DIR, () => base)]],
    ),
  );
}

/** `*` in a name is a wildcard. */
function only(env: Environment, names: string[]): Environment {
  const others = withoutHidden(env, names);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !Object.hasOwn(others, name)));
}

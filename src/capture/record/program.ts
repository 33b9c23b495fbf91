// What a scenario runs, and with which variables.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { inheritedEnvironment, withoutHidden } from "../../engine/environment.js";
import type { Environment } from "../../process/backend.js";
import type { Scenario } from "../scenario.js";
import type { Workspace } from "./workspace.js";

/** With a job's own defaults, which include a UTF-8 locale, this is all that a program in a fixture starts from. */
const FIXED: Environment = { TZ: "UTC", SHELL: "/bin/sh", USER: "user", LOGNAME: "user" };
/** These would lead a program out of its private home directory. */
const HOME_VARIABLES = ["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];
const SCENARIO_DIR = /\$(?:SCENARIO_DIR\b|\{SCENARIO_DIR\})/g;

/** A program with a relative path is the fixture's if the fixture has it, and is otherwise beside the scenario. */
export function argvOf({ argv, fixture, base = "" }: Scenario, { cwd }: Workspace): string[] | undefined {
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

export function environmentOf(scenario: Scenario, { cwd, directories }: Workspace, hideEnv: string[]): Environment {
  const { inheritEnv = [], terminal, base = "" } = scenario;
  const caller = process.env as Environment;
  const start = directories
    ? { ...FIXED, ...directories, ...only(withoutHidden(caller, HOME_VARIABLES), ["PATH", ...inheritEnv]) }
    : caller;
  const inherited = inheritedEnvironment(start, hideEnv, terminal !== false);
  const env = { ...inherited, PWD: cwd, SCENARIO_DIR: base, ...ownVariables(scenario) };
  return Object.fromEntries(Object.entries(env).filter(([name]) => scenario.env[name] !== null));
}

/** `*` in a name is a wildcard. */
function only(env: Environment, names: string[]): Environment {
  const others = withoutHidden(env, names);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !Object.hasOwn(others, name)));
}

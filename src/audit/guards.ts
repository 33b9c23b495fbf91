import type { Location } from "../client/locate.js";
import { loadSettings } from "../client/settings.js";
import { inheritedEnvironment } from "../engine/environment.js";
import { asking } from "../guard/asking.js";
import { guardLaunch } from "../guard/guard.js";
import type { GuardedLaunch } from "../guard/launch.js";
import { guardStandalone, type Situation } from "../guard/standalone.js";
import type { Environment } from "../process/backend.js";
import { shellArgv } from "../process/shell.js";
import type { Approve, Settings } from "../settings/settings.js";
import type { Step } from "./plan.js";

/** These are the settings of `connect()`, and win over the settings file in the same way. */
export interface GuardOptions
  extends Pick<Location, "config" | "stateDir">,
    Pick<Settings, "redact" | "hideEnv" | "policy" | "sandbox"> {
  approve?: Approve;
}

/** A step as it is to be launched, before the sentinels and the sandbox come in. */
export interface Command {
  step: Step;
  argv: string[];
  env: Environment;
  explicitEnv: Environment;
  cwd: string;
}

/** What the host's settings ask of an audit's launches. */
export class Guards {
  readonly situation: Situation & { settings: Settings };
  readonly #approve: Approve | undefined;

  constructor({ config, stateDir, approve, ...overrides }: GuardOptions, root: string, signal?: AbortSignal) {
    this.situation = loadSettings({ config, stateDir, root }, overrides);
    this.#approve = approve && asking(approve, signal);
  }

  commandFor(step: Step, cwd: string, explicitEnv: Environment): Command {
    const inherited = inheritedEnvironment(process.env as Environment, this.situation.settings.hideEnv ?? [], false);
    const argv = typeof step.command === "string" ? shellArgv(step.command) : step.command;
    return { step, argv, env: { ...inherited, PWD: cwd, ...explicitEnv }, explicitEnv, cwd };
  }

  /** The policy judges a step as it was written. */
  async admit({ step, ...launch }: Command): Promise<void> {
    const { settings, project, stateDir } = this.situation;
    const command = typeof step.command === "string" ? step.command : undefined;
    await guardLaunch(
      { ...launch, command, terminal: false, project, stateDir },
      { policy: settings.policy, approve: this.#approve, approved: new Set() },
    );
  }

  /** Puts a command in the sandbox, if there is one. It can still write in `reachable`. */
  confine(command: Command, reachable: string): Promise<GuardedLaunch> {
    const { settings, ...place } = this.situation;
    const { sandbox } = settings;
    return guardStandalone({ ...command, reachable: [reachable] }, { ...place, settings: { sandbox } });
  }
}

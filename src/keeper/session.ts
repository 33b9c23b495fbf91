import { inheritedEnvironment } from "../engine/environment.js";
import type { Environment } from "../process/backend.js";
import { HawserError } from "../protocol/errors.js";
import type { Peer } from "../protocol/peer.js";
import type { Caller, Opening } from "../protocol/session.js";
import { settingsFileIn } from "../protocol/state-dir.js";
import { createRedactor } from "../secrets/redactor.js";
import { readSettings } from "../settings/read-settings.js";
import type { Settings } from "../settings/settings.js";

/** What the keeper knows of one connection. */
export class Session {
  readonly opening: Opening;
  readonly settings: Settings;
  /** For calls back to the host. */
  readonly peer: Peer;
  /** Commands that were approved for "always". */
  readonly approved = new Set<string>();
  #caller: Caller | undefined;
  #environments = new Map<boolean, Environment>();

  constructor(peer: Peer, opening: Opening, stateDir: string) {
    this.peer = peer;
    this.opening = opening;
    this.settings = readSettings(stateDir, opening.settingsFile, opening.settings);
    // A pattern that does not compile is refused now, and not when there is output to redact.
    createRedactor({ redact: this.settings.redact });
    refuseOwnRetention(this.settings, stateDir);
  }

  get caller(): Caller {
    if (!this.#caller) throw new HawserError("protocol_error", "A launch must bring the caller's environment.");
    return this.#caller;
  }

  set caller(caller: Caller) {
    this.#caller = caller;
    this.#environments = new Map();
  }

  /** The same object until the caller's environment changes, so that what derives from it can be cached. */
  environment(terminal: boolean): Environment {
    const env =
      this.#environments.get(terminal) ?? inheritedEnvironment(this.caller.env, this.settings.hideEnv ?? [], terminal);
    this.#environments.set(terminal, env);
    return env;
  }
}

/** All callers share the store, so one caller's settings cannot decide what is deleted from it. */
function refuseOwnRetention({ retention }: Settings, stateDir: string): void {
  for (const key of ["days", "totalBytes"] as const) {
    if (retention?.[key] === undefined || retention[key] === readSettings(stateDir).retention?.[key]) continue;
    const message = `retention.${key} holds for every caller, so it can only be set in ${settingsFileIn(stateDir)}.`;
    throw new HawserError("invalid_settings", message);
  }
}

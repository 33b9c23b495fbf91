import type { StdioServer } from "../jobs/readers.js";
import { HawserError } from "../protocol/errors.js";
import type { Peer } from "../protocol/peer.js";
import type { Caller, Opening } from "../protocol/session.js";
import { settingsFileIn } from "../protocol/state-dir.js";
import { createRedactor } from "../secrets/redactor.js";
import { readSettings } from "../settings/read-settings.js";
import type { Settings } from "../settings/settings.js";
import { validateCaller } from "./validation.js";

/** What is known of one connection. */
export class Session {
  readonly opening: Opening;
  readonly settings: Settings;
  /** For calls back to the host. */
  readonly peer: Peer;
  readonly stdioServer: StdioServer | undefined;
  /** Commands that were approved for "always". */
  readonly approved = new Set<string>();
  #last: { text: string; caller: Caller } | undefined;

  constructor(
    peer: Peer,
    opening: Opening,
    stateDir: string,
    settings = readSettings(stateDir, opening.settingsFile, opening.settings),
  ) {
    this.peer = peer;
    this.opening = opening;
    if (opening.readersEndWith !== undefined) this.stdioServer = { pid: opening.readersEndWith, closed: peer.closed };
    this.settings = settings;
    // A pattern that does not compile is refused now, and not when there is output to redact.
    createRedactor({ redact: this.settings.redact });
    refuseOwnRetention(this.settings, stateDir);
  }

  /** The state that a call brings, or else the last one's. It is the same object for as long as it is equal. */
  callerFrom(given: unknown): Caller | undefined {
    const text = given === undefined ? undefined : JSON.stringify(given);
    if (text !== undefined && text !== this.#last?.text) this.#last = { text, caller: validateCaller(given) };
    return this.#last?.caller;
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

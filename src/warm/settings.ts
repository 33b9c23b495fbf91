import { type Location, locate } from "../client/locate.js";
import type { Admission } from "../engine/admission.js";
import { usualStateDirs } from "../guard/standalone.js";
import { findSettingsFile } from "../protocol/state-dir.js";
import type { Settings } from "../settings/settings.js";

export type SessionSettings = Admission & Pick<Settings, "hideEnv">;

/** Finds the settings file now, and reads it on first use. Without one, a session is spared loading its parser. */
export function settingsAt(location: Location): () => Promise<SessionSettings> {
  const { settingsFile, stateDir, project } = locate(location);
  const place = { project, stateDir, otherStateDirs: usualStateDirs(), approved: new Set<string>() };
  const hasFile = settingsFile ?? findSettingsFile(stateDir);
  async function read(): Promise<SessionSettings> {
    if (!hasFile) return place;
    const { readSettings } = await import("../settings/read-settings.js");
    const { policy, sandbox, hideEnv } = readSettings(stateDir, settingsFile);
    return { ...place, policy, sandbox, hideEnv };
  }
  let reading: Promise<SessionSettings> | undefined;
  return () => (reading ??= read());
}

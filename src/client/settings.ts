import { readSettings } from "../settings/read-settings.js";
import type { Settings } from "../settings/settings.js";
import { type Located, type Location, locate } from "./locate.js";

/** The settings as a keeper would read them, for what launches programs without one. */
export function loadSettings(location: Location = {}, overrides: Settings = {}): Located & { settings: Settings } {
  const located = locate(location);
  const given = Object.fromEntries(Object.entries(overrides).filter(([, value]) => value !== undefined));
  return { ...located, settings: readSettings(located.stateDir, located.settingsFile, given) };
}

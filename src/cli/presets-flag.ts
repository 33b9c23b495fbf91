import { PRESET_NAMES, type PresetName } from "../capture/presets.js";

export const PRESETS_FLAG = { presets: { type: "string", multiple: true } } as const;
export const PRESETS_HELP: string = `  --presets NAMES    What does not count, with commas between:
                     ${PRESET_NAMES.join(", ")}`;

/** The names are checked where they are used. */
export function presetsOf({ presets = [] }: { presets?: string[] }): PresetName[] {
  return presets.flatMap((names) => names.split(",")).map((name) => name.trim() as PresetName);
}

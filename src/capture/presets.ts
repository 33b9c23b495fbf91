// Text that differs between runs of most programs, and that a scenario or a comparison can choose to leave out.
import { MARKER } from "../secrets/markers.js";

export const PRESET_NAMES = ["durations", "timestamps", "hashes", "addresses", "temporaryNames", "secrets"] as const;
export type PresetName = (typeof PRESET_NAMES)[number];

export interface Preset {
  placeholder: string;
  pattern: RegExp;
  /** What the other run may have in its place, though the pattern would not find it there. */
  lookalike?: RegExp;
  /** Its colour is as much a matter of chance as its text. */
  anyStyle?: true;
}

const { raw } = String;

function anyOf(...alternatives: string[]): RegExp {
  return new RegExp(alternatives.join("|"), "g");
}

const NUMBER = raw`\d{1,15}(?:\.\d{1,20})?`;
const UNIT = "(?:[nuµμm]?s|secs?|(?:nano|micro|milli)?seconds?|mins?|minutes?)";

const CLOCK = raw`[0-2]?\d:[0-5]\d:[0-6]\d(?:[.,]\d{1,9})?(?:[ \u202f]?[AP]M)?`;
const ZONE = raw`(?:Z| ?[+-]\d\d:?\d\d| (?:UTC|GMT)(?:[+-]\d{4})?)`;
const DATE = raw`\d{4}[-/][01]\d[-/][0-3]\d`;
const DAY = "(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?";
const MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)";

const HEX = "[0-9a-f]";
/** Where Git prints a short hash. One in 27 has only digits, and would pass for a number anywhere else. */
const BEFORE_SHORT_HASH = raw`(?:\[[^\s\]]{1,100} (?:\(root-commit\) |HEAD )?|\b(?:commit|index|now at|Updating) |${HEX}\.\.)`;

export const PRESETS: Record<PresetName, Preset> = {
  durations: {
    placeholder: "<duration>",
    pattern: anyOf(
      raw`(?<![\w.])(?:\d{1,4}h ?)?(?:\d{1,4}m ?)?${NUMBER} ?${UNIT}(?!\w)`,
      raw`(?<=\b(?:[Dd]uration|[Ee]lapsed)(?:_ms|Ms)?"?[:=]? ?)${NUMBER}(?![\w.])`,
    ),
    anyStyle: true,
  },
  timestamps: {
    placeholder: "<timestamp>",
    pattern: anyOf(
      raw`(?<!\d)${DATE}(?:[T ][0-2]\d[:_-][0-5]\d(?:[:_-][0-6]\d(?:[.,_]\d{1,9})?)?${ZONE}?)?(?!\d)`,
      raw`\b${DAY}${MONTH} [ 0-3]?\d,? (?:\d{4} )?(?:${CLOCK}|[0-2]\d:[0-5]\d)(?: [A-Z]{3,4}(?= \d{4}))?(?: \d{4})?${ZONE}?`,
      raw`\b${DAY}[0-3]?\d[ /]${MONTH}[ /]\d{4}[ :]${CLOCK}${ZONE}?`,
      raw`(?<![\w:])(?:[01]?\d/[0-3]?\d/\d{4}, )?${CLOCK}${ZONE}?(?![\w:])`,
      // Seconds or milliseconds since 1970, from 2017 to 2033; and digits alone, as in the name of a migration.
      raw`(?<![\w.])1[5-9]\d{8}(?:\d{3}|\.\d{1,9})?(?: [+-]\d{4})?(?!\w)`,
      raw`(?<![\dA-Za-z])20\d\d[01]\d[0-3]\d[T_-]?[0-2]\d[0-5]\d[0-6]\dZ?(?![\dA-Za-z])`,
    ),
  },
  hashes: {
    placeholder: "<hash>",
    pattern: anyOf(
      raw`(?<=objects/)${HEX}{2}/${HEX}{38,62}\b`,
      raw`(?<![\dA-Za-z])${HEX}{8}(?:-${HEX}{4}){3}-${HEX}{12}(?![\dA-Za-z])`,
      raw`(?<![\dA-Za-z#])(?=\d{0,127}[a-f])(?=[a-f]{0,127}\d)${HEX}{7,128}(?![\dA-Za-z])`,
      raw`\b(?=${HEX}{7})(?<=${BEFORE_SHORT_HASH})${HEX}{7,64}\b`,
    ),
    lookalike: /[0-9a-f]{7,128}(?![\dA-Za-z])/y,
  },
  addresses: { placeholder: "<address>", pattern: /\b0x[\dA-Fa-f]{9,16}\b/g },
  temporaryNames: {
    placeholder: "<random>",
    pattern: anyOf(
      raw`(?<![\w])(?<=/(?:tmp|T)/[\w.-]{0,64})\w{6,64}(?=(?:\.[a-z]{1,5})?(?![\w-]|\.\w))`,
      raw`(?<=\btmp\.)[\dA-Za-z]{6,10}\b`,
    ),
  },
  secrets: { placeholder: "<secret>", pattern: MARKER },
};

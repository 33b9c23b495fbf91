export interface PreloadSettings {
  watch: readonly string[];
  /** The directory of the sentinels. */
  bin?: string;
  /** Bun's preload, for its workers. */
  bunPreload: string;
  /** Node's processes append their traces to this file. Each of Bun's has its own, with this at the start of its name. */
  file: string;
  /** The module that Bun loads at its first launch. */
  recorder: string;
  /** Where masked programs are run from, if any are. */
  mirror?: string;
  namespace?: number;
}

/** The audit writes this constant at the top of each preload. */
declare const HAWSER_SETTINGS: PreloadSettings;

export const settings = HAWSER_SETTINGS;

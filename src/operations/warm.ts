import type { Backend, LaunchRequest } from "../process/backend.js";

export interface WarmCandidate {
  /** The caller's text, unless it gave `argv`. */
  command?: string;
  request: LaunchRequest;
  /** The `warm` setting. */
  handlers: string[];
  /** From `hawser warm`: the only handler that may stand in for `request.argv`, which is the command as it runs cold. */
  forced?: string;
}

export interface WarmLaunch {
  launch: Backend["launch"];
  note?: string;
}

/** The workers that a keeper holds. */
export interface WarmExtension {
  /** Nothing, for a job that has to run cold. */
  launcherFor(candidate: WarmCandidate): Promise<WarmLaunch | undefined>;
  close(): Promise<void>;
}

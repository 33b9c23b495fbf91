import { pathToFileURL } from "node:url";
import type { Backend, LaunchRequest } from "../process/backend.js";
import { packageFile } from "../protocol/package.js";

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

let loaded: Promise<WarmExtension> | undefined;

/** Warm sessions stand on the keeper, so the keeper loads them as a plug-in, on first use. */
export function warmExtension(backend: Backend): Promise<WarmExtension> {
  loaded ??= import(pathToFileURL(packageFile("dist/warm/keeper-extension.js")).href).then((module) =>
    module.createWarmExtension(backend),
  );
  return loaded;
}

export async function closeWarmExtension(): Promise<void> {
  await (await loaded)?.close();
}

import { join, resolve } from "node:path";
import { realPathOf } from "../protocol/real-path.js";
import type { Launch } from "./launch.js";
import type { Layout } from "./workspace-layout.js";
import { ruleAt } from "./workspace-mounts.js";

/** The variable that moves each tool's cache, and where that is by default. Starting with an empty one only costs time. */
const CACHES = {
  npm_config_cache: ".npm",
  YARN_CACHE_FOLDER: ".cache/yarn",
  BUN_INSTALL_CACHE_DIR: ".bun/install/cache",
  PIP_CACHE_DIR: ".cache/pip",
  UV_CACHE_DIR: ".cache/uv",
  GOCACHE: ".cache/go-build",
  CCACHE_DIR: ".cache/ccache",
};

/**
 * Tools fail where their cache is read-only, and what is written to the user's own cache later runs outside. So they
 * get one that lasts as long as the repository, or without a repository as long as the job.
 */
export function cacheVariables(
  { env, explicitEnv }: Launch,
  { rules, cwd, home, gitStore }: Layout,
): Record<string, string> {
  const moved = Object.entries(CACHES).filter(([name, usual]) => {
    const spellings = [name, name.toUpperCase()];
    if (spellings.some((it) => Object.hasOwn(explicitEnv, it))) return false;
    const path = spellings.map((it) => env[it]).find(Boolean) ?? join(env.HOME || home, usual);
    return ruleAt(realPathOf(resolve(cwd, path)), rules).access !== "write";
  });
  const directory = join(gitStore ?? "/tmp", "hawser-cache");
  return Object.fromEntries(moved.map(([name]) => [name, join(directory, name.split("_")[0]?.toLowerCase() ?? name)]));
}

import { chmod, cp, mkdir, mkdtemp, readdir, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Environment } from "../../process/backend.js";
import type { CleanupReport } from "../format.js";
import type { Scenario } from "../scenario.js";

/** These would lead a program out of its private home directory. */
const HOME_VARIABLES = /^XDG_(CONFIG|CACHE|DATA|STATE)_HOME$/;

/** Where a scenario runs: its `workdir`, or a copy of its fixture beside a private home directory. */
export class Workspace {
  cwd = "";
  /** The temporary directory, if there is one. */
  root: string | undefined;
  #home: string | undefined;

  async prepare({ fixture, workdir = "." }: Scenario, signal: AbortSignal): Promise<void> {
    if (!fixture) {
      this.cwd = await realpath(workdir);
      return;
    }
    this.cwd = await this.temporaryPath("work");
    this.#home = await this.temporaryPath("home");
    await mkdir(this.#home);
    const filter = (): boolean => {
      signal.throwIfAborted();
      return true;
    };
    await cp(await realpath(fixture), this.cwd, {
      recursive: true,
      verbatimSymlinks: true,
      preserveTimestamps: true,
      filter,
    });
  }

  /** A path in the temporary directory, which is made on first use. */
  async temporaryPath(name: string): Promise<string> {
    this.root ??= await mkdtemp(join(await realpath(tmpdir()), "hawser-capture-"));
    return join(this.root, name);
  }

  environment(inherited: Environment, own: Environment): Environment {
    if (!this.#home) return { ...inherited, PWD: this.cwd, ...own };
    const kept = Object.entries(inherited).filter(([name]) => !HOME_VARIABLES.test(name));
    return { ...Object.fromEntries(kept), PWD: this.cwd, HOME: this.#home, ...own };
  }

  /** The run's own paths, with their placeholders. */
  paths(): Record<string, string> {
    return {
      ...(this.cwd !== "/" && { [this.cwd]: "<workdir>" }),
      ...(this.#home && { [this.#home]: "<home>" }),
      ...(this.root && { [this.root]: "<tmp>" }),
    };
  }

  async remove(): Promise<CleanupReport> {
    const { root } = this;
    if (!root) return { status: "not_required", reason: "there is no temporary directory" };
    const remove = (): Promise<void> => rm(root, { recursive: true, force: true });
    // Go's module cache, for one, is made of read-only directories.
    await remove().catch(() => unlock(root).then(remove));
    return { status: "cleaned", reason: "it was removed" };
  }
}

async function unlock(directory: string): Promise<void> {
  await chmod(directory, 0o700);
  for (const entry of await readdir(directory, { withFileTypes: true })) {
    if (entry.isDirectory()) await unlock(join(directory, entry.name));
  }
}

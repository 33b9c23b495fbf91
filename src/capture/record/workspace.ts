import { chmod, cp, mkdir, mkdtemp, readdir, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { CleanupReport } from "../format.js";
import { PATH_PLACEHOLDERS } from "../normalize.js";
import type { Scenario } from "../scenario.js";

/** Where a scenario runs: its `workdir`, or a copy of its fixture beside private home and temporary directories. */
export class Workspace {
  cwd = "";
  /** The temporary directory, if there is one. */
  root: string | undefined;
  /** The variables that lead a program to its private directories. */
  directories: { HOME: string; TMPDIR: string } | undefined;

  async prepare({ fixture, workdir = "." }: Scenario, signal: AbortSignal): Promise<void> {
    if (!fixture) {
      this.cwd = await realpath(workdir);
      return;
    }
    this.cwd = await this.temporaryPath("work");
    this.directories = { HOME: await this.temporaryPath("home"), TMPDIR: await this.temporaryPath("tmp") };
    await Promise.all(Object.values(this.directories).map((directory) => mkdir(directory)));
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

  /** The paths that depend on the run or on the machine, with their placeholders. */
  paths({ fixture, base }: Scenario, project: string): Record<string, string> {
    const places = { workdir: this.cwd, home: this.directories?.HOME, tmp: this.root };
    // A program in a fixture's copy is itself somewhere else, and names that place in its errors.
    const all = { ...(fixture && { project, scenario: base }), ...places };
    return Object.fromEntries(
      Object.entries(all).flatMap(([name, path]) =>
        path && path !== "/" ? [[path, PATH_PLACEHOLDERS[name as keyof typeof all]]] : [],
      ),
    );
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

import { messageOf } from "../../protocol/errors.js";
import type { Cleanup, CleanupReport } from "../format.js";
import type { Recorder } from "./recorder.js";
import type { Workspace } from "./workspace.js";

export const NEVER_STARTED = "the program was never started";

/** Removes what a run leaves behind, and reports on each part. Asking again tries again only what is not yet clean. */
export class Cleaner {
  readonly #workspace: Workspace;
  readonly #reports: Partial<Cleanup> = {};

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  get report(): Cleanup {
    const untouched: CleanupReport = { status: "not_required", reason: NEVER_STARTED };
    const waiting: CleanupReport = { status: "unverified", reason: "the capture has not been released yet" };
    return {
      processTree: untouched,
      renderer: untouched,
      temporaryDirectory: this.#workspace.root ? waiting : untouched,
      ...this.#reports,
    };
  }

  stopTree(recorder: Recorder): Promise<void> {
    return this.#clean("processTree", "the process tree could not be stopped", () => recorder.stopTree());
  }

  closeTerminal(recorder: Recorder): Promise<void> {
    return this.#clean("renderer", "the terminal could not be closed", async () => recorder.closeTerminal());
  }

  removeDirectory(): Promise<void> {
    const workspace = this.#workspace;
    return this.#clean("temporaryDirectory", `${workspace.root} could not be removed`, () => workspace.remove());
  }

  async #clean(part: keyof Cleanup, failure: string, clean: () => Promise<CleanupReport>): Promise<void> {
    const status = this.#reports[part]?.status;
    if (status === "cleaned" || status === "not_required") return;
    this.#reports[part] = await clean().catch(
      (error): CleanupReport => ({ status: "failed", reason: `${failure}: ${messageOf(error)}` }),
    );
  }
}

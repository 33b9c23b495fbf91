import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { promisify } from "node:util";
import { HawserError, messageOf } from "../protocol/errors.js";
import { keeperProgram } from "../protocol/package.js";
import type { StartReport } from "../protocol/session.js";
import { HANDOVER_FORMAT } from "./survival.js";

/** Makes a keeper load all that it needs, say which handover format it takes, and exit. */
export const TRIAL_FLAG = "--trial";
const TRIAL_MS = 20_000;

/** The files that this keeper was started from, and those that could take their place. */
export class Installation {
  readonly #stamp = stampOf(keeperProgram());
  /** Programs whose trial failed, as they were then. */
  readonly #unfit = new Set<string>();

  /** Deleted or replaced, so that what the keeper loads on first use may be missing, or of another version. */
  get changed(): boolean {
    return stampOf(keeperProgram()) !== this.#stamp;
  }

  /** Whether a program exists, and has not failed its trial. */
  isCandidate(program: string[]): boolean {
    const stamp = stampOf(program);
    return stamp !== undefined && !this.#unfit.has(stamp);
  }

  /**
   * Throws `keeper_busy` unless the program could take over, and then runs `prepare`. One that is half installed must
   * not cost the jobs. After a failure of either it is no candidate, so that callers are not held up by it again.
   */
  async verify(program: string[], stateDir: string, prepare: () => void): Promise<void> {
    const [node = "", ...args] = program;
    const stamp = stampOf(program) ?? "";
    try {
      const fault = await promisify(execFile)(node, [...args, stateDir, TRIAL_FLAG], { timeout: TRIAL_MS })
        .then(({ stdout }) => faultIn(JSON.parse(stdout)))
        .catch(messageOf);
      if (fault)
        throw new HawserError("keeper_busy", `The keeper stays, since ${args[0]} could not take over: ${fault}`);
      prepare();
    } catch (error) {
      this.#unfit.add(stamp);
      throw error;
    }
  }
}

function faultIn({ handoverFormat = 0, error }: StartReport): string | undefined {
  return error?.message ?? (handoverFormat < HANDOVER_FORMAT ? "it is of an older version" : undefined);
}

/** npm gives every file the same modification time, and a new file may get an old one's inode. */
function stampOf(program: string[]): string | undefined {
  const stats = statSync(program[1] ?? "", { throwIfNoEntry: false });
  return stats && `${program.join(" ")} ${stats.ino} ${stats.ctimeMs}`;
}

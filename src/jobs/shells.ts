import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../process/backend.js";
import { HawserError } from "../protocol/errors.js";
import type { Store } from "../store/store.js";
import { directoryFault } from "./environment.js";
import { Fifo } from "./fifo.js";
import type { Requester } from "./requester.js";
import { parseReport } from "./shell-script.js";

const KEPT_MS = 24 * 60 * 60 * 1000;

/** Bash, or the portable back end, sets these anew for each command. */
const NOT_CARRIED = new Set(["_", "PWD", "SHLVL", "HAWSER_TREE"]);

/** What carries over from one command of a named shell to the next. It lives in memory alone. */
export interface ShellState {
  cwd?: string;
  /** What its commands changed of the caller's environment. `undefined` is an unset variable. */
  changes: Record<string, string | undefined>;
  functions: string;
  functionNames: string[];
  usedAt: number;
}

export interface ShellReporter {
  path: string;
  /** Takes in what the command reported, given the environment that it started with. Call it exactly once. */
  collect(startedWith?: Environment): void;
}

export class Shells {
  readonly #store: Store;
  readonly #fifoDir: string;
  readonly #states = new Map<string, ShellState>();
  readonly #freeFifos: Fifo[] = [];
  #fifoCount = 0;

  constructor(store: Store, fifoDir: string) {
    this.#store = store;
    this.#fifoDir = fifoDir;
  }

  /** Whether one has been used in the last day. Older ones are dropped. */
  inUse(): boolean {
    for (const [id, { usedAt }] of this.#states) if (Date.now() - usedAt > KEPT_MS) this.#states.delete(id);
    return this.#states.size > 0;
  }

  /** The shell of that name, new if need be. A loss is told once, by an error, and the next call starts afresh. */
  open({ scope, reader }: Requester, name: string, hasWorkdir: boolean): ShellState {
    const id = JSON.stringify([scope, reader, name]);
    let state = this.#states.get(id);
    if (!state) {
      if (this.#store.forgetShell(id)) {
        throw new HawserError(
          "shell_lost",
          `The shell "${name}" lost its directory, variables and functions, because its keeper ended or it went unused for a day. Nothing was run. The next call starts it afresh.`,
        );
      }
      this.#store.rememberShell(id);
      state = { changes: {}, functions: "", functionNames: [], usedAt: 0 };
      this.#states.set(id, state);
    }
    state.usedAt = Date.now();

    const { cwd } = state;
    const fault = cwd !== undefined && !hasWorkdir && directoryFault(cwd);
    if (!fault) return state;
    state.cwd = undefined;
    throw new HawserError(
      "invalid_workdir",
      `The directory of the shell "${name}", ${cwd}, ${fault}. Nothing was run. The next call starts in the default directory.`,
    );
  }

  /** A way for one command to report what it leaves in `state`. */
  reporter(state: ShellState): ShellReporter {
    const fifo = this.#freeFifos.pop() ?? this.#newFifo();
    return {
      path: fifo.path,
      collect: (startedWith) => {
        const report = parseReport(fifo.take());
        this.#freeFifos.push(fifo);
        if (!report || !startedWith) return;
        const { env, cwd, ...functions } = report;
        Object.assign(state, functions, { cwd: cwd || state.cwd });
        for (const name of Object.keys({ ...startedWith, ...env })) {
          if (env[name] !== startedWith[name] && !NOT_CARRIED.has(name)) state.changes[name] = env[name];
        }
      },
    };
  }

  #newFifo(): Fifo {
    if (this.#fifoCount === 0) rmSync(this.#fifoDir, { recursive: true, force: true });
    mkdirSync(this.#fifoDir, { recursive: true });
    return new Fifo(join(this.#fifoDir, String(this.#fifoCount++)));
  }
}

import { isUtf8 } from "node:buffer";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { directoryFault } from "../engine/environment.js";
import type { Plan } from "../engine/plan.js";
import { HawserError } from "../protocol/errors.js";
import type { Store } from "../store/store.js";
import { Fifo } from "./fifo.js";
import type { Reader, Readers } from "./readers.js";
import type { Requester } from "./requester.js";
import { parseReport, type ShellReport } from "./shell-report.js";
import { isCarried, needsRestoring, type Restored } from "./shell-script.js";

const KEPT_MS = 24 * 60 * 60 * 1000;
/** After this long unused, a name is a new shell's, and nobody is told of the old one's loss. */
const NAME_KEPT_MS = 30 * KEPT_MS;

/** Bash, or the back end, sets these anew for each command. */
const NOT_CARRIED = new Set(["_", "PWD", "SHLVL", "GPG_TTY", "HAWSER_TREE"]);

/** What carries over from one command of a named shell to the next. It lives in memory alone. */
export interface ShellState extends Restored {
  cwd?: string;
  /** What its commands changed of the caller's environment. `undefined` is an unset variable. */
  changes: Record<string, string | undefined>;
  functionNames: string[];
  /** It has come from a reader that has gone, and its new one has not been told. */
  inherited?: boolean;
}

export interface ShellUse {
  /** The command does not start in the shell's directory. */
  hasWorkdir: boolean;
  /** A policy or a sandbox has to know where the command starts. */
  guarded: boolean;
  /** An MCP reader leaves its shell to the next one. */
  overMcp: boolean;
}

interface Shell {
  state: ShellState;
  usedAt: number;
  storedAt: number;
  /** Only for one that can be inherited. */
  owner?: Reader & { name: string };
}

export interface ShellReporter {
  path: string;
  /** Takes in what the command reported, given what it started with. Call it exactly once. */
  collect(startedWith?: Pick<Plan, "env" | "umask">): void;
}

export class Shells {
  readonly #store: Store;
  readonly #readers: Readers;
  readonly #fifoDir: string;
  /** The least recently used comes first. */
  readonly #shells = new Map<string, Shell>();
  readonly #freeFifos: Fifo[] = [];
  #fifoCount = 0;

  constructor(store: Store, readers: Readers, fifoDir: string) {
    this.#readers = readers;
    this.#store = store;
    this.#fifoDir = fifoDir;
  }

  /** Whether one has been used in the last day. */
  inUse(): boolean {
    this.#dropUnused();
    return this.#shells.size > 0;
  }

  /** The shell of that name, new if need be. A loss is told once, by an error, and the next call starts afresh. */
  open({ scope, reader }: Requester, name: string, { hasWorkdir, guarded, overMcp }: ShellUse): ShellState {
    const state = this.#use(JSON.stringify([scope, reader, name]), overMcp ? { scope, reader, name } : undefined);
    if (!state) {
      throw new HawserError(
        "shell_lost",
        `The shell "${name}" lost its directory, variables and functions, because its keeper ended, it went unused for a day, or another agent took it over. Nothing was run. The next call starts it afresh.`,
      );
    }
    const { cwd, rawCwd } = state;
    if (cwd === undefined || hasWorkdir) return state;
    const unfit = rawCwd && guarded && "has a name that is not UTF-8, which no policy or sandbox can check";
    const fault = unfit || directoryFault(rawCwd ?? cwd);
    if (!fault) return state;
    state.cwd = state.rawCwd = undefined;
    throw new HawserError(
      "invalid_workdir",
      `The directory of the shell "${name}", ${cwd}, ${fault}. Nothing was run. The next call starts in the default directory.`,
    );
  }

  /** A way for one command to report what it leaves in `state`. */
  reporter(state: ShellState): ShellReporter {
    const fifo = this.#freeFifos.pop() ?? this.#newFifo();
    const before = { ...state };
    return {
      path: fifo.path,
      collect: (startedWith) => {
        const report = parseReport(fifo.take());
        this.#freeFifos.push(fifo);
        if (report && startedWith) absorb(state, report, before, startedWith);
      },
    };
  }

  /** Nothing for a shell whose state is lost. */
  #use(id: string, owner: Shell["owner"]): ShellState | undefined {
    this.#dropUnused();
    const table = this.#store.shells;
    const now = Date.now();
    const shell = this.#shells.get(id) ?? { state: freshState(), usedAt: now, storedAt: 0 };
    if (now - shell.storedAt > KEPT_MS) {
      table.forgetUnusedSince(now - NAME_KEPT_MS);
      if (!this.#shells.has(id) && table.forget(id)) return undefined;
      table.remember(id, now);
      shell.storedAt = now;
    }
    if (owner && !this.#shells.has(id)) shell.state = this.#inherit(owner) ?? shell.state;
    this.#shells.delete(id);
    this.#shells.set(id, { ...shell, owner, usedAt: now });
    return shell.state;
  }

  /** Takes the shell of that name that was used last by a reader which has gone. */
  #inherit({ scope, name }: NonNullable<Shell["owner"]>): ShellState | undefined {
    const isLeft = ({ owner }: Shell): boolean =>
      owner?.scope === scope && owner.name === name && this.#readers.isGone(owner);
    const [id = "", shell] = [...this.#shells].findLast(([, candidate]) => isLeft(candidate)) ?? [];
    this.#shells.delete(id);
    return shell && Object.assign(shell.state, { inherited: true });
  }

  #dropUnused(): void {
    for (const [id, { usedAt }] of this.#shells) {
      if (Date.now() - usedAt <= KEPT_MS) return;
      this.#shells.delete(id);
    }
  }

  #newFifo(): Fifo {
    if (this.#fifoCount === 0) rmSync(this.#fifoDir, { recursive: true, force: true });
    mkdirSync(this.#fifoDir, { recursive: true });
    return new Fifo(join(this.#fifoDir, String(this.#fifoCount++)));
  }
}

function freshState(): ShellState {
  return { changes: {}, functions: Buffer.alloc(0), functionNames: [], options: [], rawVariables: new Map() };
}

/** Takes in only what the command changed, since later commands of the shell may have ended while it ran. */
function absorb(state: ShellState, report: ShellReport, before: ShellState, start: Pick<Plan, "env" | "umask">): void {
  const { cwd, umask, options, functions, functionNames, variables } = report;
  const startedWith = start.env;
  if (umask !== (before.umask ?? start.umask)) state.umask = umask;
  if (!functions.equals(before.functions)) Object.assign(state, { functions, functionNames });
  const carried = options.filter(isCarried);
  if (carried.join() !== before.options.join()) state.options = carried;
  const overtaken = state.cwd !== before.cwd && String(cwd) === startedWith.PWD;
  if (cwd.length > 0 && !overtaken) Object.assign(state, { cwd: String(cwd), rawCwd: isUtf8(cwd) ? undefined : cwd });
  for (const name of new Set([...Object.keys(startedWith), ...variables.keys()])) {
    if (NOT_CARRIED.has(name)) continue;
    const value = variables.get(name);
    if (value?.toString() !== startedWith[name]) {
      state.changes[name] = value?.toString();
      state.rawVariables.delete(name);
    }
    if (value && needsRestoring(name, value)) state.rawVariables.set(name, value);
  }
}

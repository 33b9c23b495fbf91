import { isUtf8 } from "node:buffer";
import { directoryFault } from "../engine/environment.js";
import type { Plan } from "../engine/plan.js";
import type { Holder } from "../process/backend.js";
import { HeldValues } from "../process/held-values.js";
import { HawserError } from "../protocol/errors.js";
import type { Store } from "../store/store.js";
import { type Fifo, FifoPool } from "./fifo.js";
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

/** What another keeper needs in order to take in a command's report. */
interface HeldReport {
  shellId: string | undefined;
  path: string;
  before: ShellState;
  chunks: Buffer[];
}

export interface ShellReporter {
  path: string;
  /** Takes in what the command reported, given what it started with. Call it exactly once. */
  collect(startedWith?: Pick<Plan, "env" | "umask">): void;
}

export class Shells {
  readonly #store: Store;
  readonly #readers: Readers;
  readonly #fifos: FifoPool;
  readonly #heldShells: HeldValues<Shell>;
  readonly #heldReports: HeldValues<HeldReport>;
  readonly #inheritedReports: Map<string, HeldReport>;
  /** For each job that has yet to report: how to let that outlive this keeper. */
  readonly #holdReport = new Map<string, () => void>();
  /** The least recently used comes first. */
  readonly #shells = new Map<string, Shell>();

  constructor(store: Store, readers: Readers, fifoDir: string, holder?: Holder) {
    this.#readers = readers;
    this.#store = store;
    this.#fifos = new FifoPool(fifoDir, holder);
    this.#heldShells = new HeldValues(holder, "shell");
    this.#heldReports = new HeldValues(holder, "report");
    this.#inheritedReports = this.#heldReports.recover();
    const inherited = [...this.#heldShells.recover()].sort(([, a], [, b]) => a.usedAt - b.usedAt);
    for (const [id, shell] of inherited) this.#shells.set(id, shell);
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
    this.#keep(this.#idOf(state));
    throw new HawserError(
      "invalid_workdir",
      `The directory of the shell "${name}", ${cwd}, ${fault}. Nothing was run. The next call starts in the default directory.`,
    );
  }

  /** A way for one command to report what it leaves in `state`. */
  reporter(state: ShellState, jobId: string): ShellReporter {
    return this.#reporterOn(this.#fifos.take(), state, { ...state }, jobId);
  }

  /** Lets a job's report outlive this keeper, if it is to make one. */
  holdReport(jobId: string): void {
    this.#holdReport.get(jobId)?.();
  }

  /** The reporter of a job that the last keeper held. */
  resumeReport(jobId: string): ShellReporter | undefined {
    const { shellId = "", path = "", before, chunks = [] } = this.#inheritedReports.get(jobId) ?? {};
    this.#inheritedReports.delete(jobId);
    const fifo = this.#fifos.inherit(path);
    if (!fifo || !before) return undefined;
    fifo.chunks = chunks;
    const reporter = this.#reporterOn(fifo, this.#shells.get(shellId)?.state ?? freshState(), before, jobId);
    this.holdReport(jobId);
    return reporter;
  }

  #reporterOn(fifo: Fifo, state: ShellState, before: ShellState, jobId: string): ShellReporter {
    const { path } = fifo;
    const hold = (): void => {
      fifo.onData = hold;
      this.#heldReports.keep(jobId, { shellId: this.#idOf(state), path, before, chunks: fifo.chunks });
    };
    this.#holdReport.set(jobId, hold);
    return {
      path,
      collect: (startedWith) => {
        const report = parseReport(fifo.take());
        if (report && startedWith) mergeReport(state, report, before, startedWith);
        this.#keep(this.#idOf(state));
        if (fifo.onData) this.#heldReports.forget(jobId);
        fifo.onData = undefined;
        this.#holdReport.delete(jobId);
        this.#fifos.giveBack(fifo);
      },
    };
  }

  #idOf(state: ShellState): string | undefined {
    return [...this.#shells].findLast(([, shell]) => shell.state === state)?.[0];
  }

  #keep(id: string | undefined): void {
    const shell = this.#shells.get(id ?? "");
    if (id && shell) this.#heldShells.keep(id, shell);
  }

  #delete(id: string): void {
    if (this.#shells.delete(id)) this.#heldShells.forget(id);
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
    this.#keep(id);
    return shell.state;
  }

  /** Takes the shell of that name that was used last by a reader which has gone. */
  #inherit({ scope, name }: NonNullable<Shell["owner"]>): ShellState | undefined {
    const isLeft = ({ owner }: Shell): boolean =>
      owner?.scope === scope && owner.name === name && this.#readers.isGone(owner);
    const [id = "", shell] = [...this.#shells].findLast(([, candidate]) => isLeft(candidate)) ?? [];
    this.#delete(id);
    return shell && Object.assign(shell.state, { inherited: true });
  }

  #dropUnused(): void {
    for (const [id, { usedAt }] of this.#shells) {
      if (Date.now() - usedAt <= KEPT_MS) return;
      this.#delete(id);
    }
  }
}

function freshState(): ShellState {
  return { changes: {}, functions: Buffer.alloc(0), functionNames: [], options: [], rawVariables: new Map() };
}

/** Takes in only what the command changed, since later commands of the shell may have ended while it ran. */
function mergeReport(
  state: ShellState,
  report: ShellReport,
  before: ShellState,
  start: Pick<Plan, "env" | "umask">,
): void {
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

import type { ProcessInfo } from "../backend.js";
import { MARK_VARIABLE } from "../mark.js";
import { kill, type Relations, Tree, withRelatives } from "../tree.js";
import { runUtility } from "./utilities.js";

/** Pids are given out in order, so what a job this short has started is among this many after its own. */
const SHORT_JOB_MS = 25;
const NEARBY_PIDS = 32;

const LONGEST_CHECK_MS = 500;
/** A zombie that nobody reaps still answers a signal, and only `ps` can tell. */
const RESCAN_MS = 10_000;

const EVERY_PROCESS = process.platform === "darwin" ? ["-Aww"] : ["axww"];
const ENVIRONMENT = process.platform === "darwin" ? "-E" : "e";
const ROW = /^ *(\d+) +(\d+) +(\d+) +(\S+) +(\S+) +(\w+ \w+ +\d+ [\d:]+ \d+) (.*)$/gm;

/** The marks of the running first processes, by pid. A server that sets its title, as Redis does, hides its variables. */
const leaders = new Map<number, number>();

const columns = (...names: string[]): string[] => names.flatMap((name) => ["-o", `${name}=`]);

function listProcesses(): (Relations & { commandAndEnvironment: string })[] {
  const format = columns("pid", "ppid", "pgid", "sess", "stat", "lstart", "command");
  return [...runUtility("ps", [...EVERY_PROCESS, ENVIRONMENT, ...format]).matchAll(ROW)]
    .filter(([, pid, , , , state]) => Number(pid) !== process.pid && !state?.startsWith("Z"))
    .map(([, pid, ppid, pgid, sid, , started, commandAndEnvironment = ""]) => ({
      pid: Number(pid),
      ppid: Number(ppid),
      pgid: Number(pgid),
      sid: Number(sid) || 0,
      started: Date.parse(`${started} UTC`),
      commandAndEnvironment,
    }));
}

/** For each of these processes, its own mark and its ancestors'. */
export function marksOf(pids: number[]): number[][] {
  const processes = new Map(listProcesses().map((row) => [row.pid, row]));
  const label = new RegExp(`${MARK_VARIABLE}=(\\d+)`, "g");
  return pids.map((pid) => {
    const marks = new Set<number>();
    for (let row = processes.get(pid); row && row.pid > 1; row = processes.get(row.ppid)) {
      for (const [, mark] of row.commandAndEnvironment.matchAll(label)) marks.add(Number(mark));
      const led = leaders.get(row.pid) ?? leaders.get(row.pgid);
      if (led !== undefined) marks.add(led);
    }
    return [...marks];
  });
}

export class PortableTree extends Tree<Relations> {
  /** Whether nothing holds the job's output any more. */
  readonly #silent: () => boolean;

  constructor(mark: number, leader?: number, silent: () => boolean = () => false) {
    super(mark, leader);
    this.#silent = silent;
    if (leader !== undefined) leaders.set(leader, mark);
  }

  override leaderReaped(): void {
    super.leaderReaped();
    leaders.delete(this.leader);
  }

  override members(): ProcessInfo[] {
    return this.#leftNoTrace() ? [] : super.members();
  }

  protected scan(): Relations[] {
    const { ownsLeaderId } = this;
    const label = `${MARK_VARIABLE}=${this.mark}`;
    const certain: Relations[] = [];
    const others: Relations[] = [];
    for (const { commandAndEnvironment, ...row } of listProcesses()) {
      const ours =
        commandAndEnvironment.includes(label) ||
        this.known.get(row.pid) === row.started ||
        (ownsLeaderId && [row.pgid, row.sid].includes(this.leader));
      (ours ? certain : others).push(row);
    }
    return this.remember(withRelatives(certain, others));
  }

  /** A second listing, because in the first nothing shows where the command ends and the environment begins. */
  protected commandsOf(members: Relations[]): (string | undefined)[] {
    const rows = runUtility("ps", [...EVERY_PROCESS, ...columns("pid", "command")]).matchAll(/^ *(\d+) +(.*)$/gm);
    const commands = new Map([...rows].map(([, pid, command]) => [Number(pid), command]));
    return members.map(({ pid }) => commands.get(pid));
  }

  protected send({ pid }: Relations, signal: NodeJS.Signals): boolean {
    return kill(pid, signal) !== "refused";
  }

  protected watch({ pid }: Relations, changed: () => void): () => void {
    let timer: NodeJS.Timeout;
    const check = (waitedMs: number): void => {
      const delay = Math.min(1 + waitedMs, LONGEST_CHECK_MS);
      const look = (): void => (waitedMs > RESCAN_MS || kill(pid, 0) === "gone" ? changed() : check(waitedMs + delay));
      timer = setTimeout(look, delay).unref();
    };
    check(0);
    return () => clearTimeout(timer);
  }

  /** Spares a short command the cost of `ps`, which is many times its own. */
  #leftNoTrace(): boolean {
    if (this.ageMs > SHORT_JOB_MS || !this.#silent() || kill(-this.leader, 0) !== "gone") return false;
    for (let offset = 1; offset <= NEARBY_PIDS; offset++) if (kill(this.leader + offset, 0) !== "gone") return false;
    return true;
  }
}

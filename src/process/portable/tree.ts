import type { ProcessInfo } from "../backend.js";
import { MARK_VARIABLE } from "../mark.js";
import { kill, type Relations, Tree, withRelatives } from "../tree.js";
import { type Row, readTable, readTableAsync } from "./process-table.js";

/** Pids are given out in order, so what a job this short has started is among this many after its own. */
const SHORT_JOB_MS = 25;
const NEARBY_PIDS = 32;

const LONGEST_CHECK_MS = 500;
/** A zombie that nobody reaps still answers a signal, and only `ps` can tell. */
const RESCAN_MS = 10_000;

/** Stands for the members of the first group, where they cannot be listed. */
const WHOLE_GROUP = Number.NaN;

/** The marks of the running first processes, by pid. A server that sets its title, as Redis does, hides its variables. */
const leaders = new Map<number, number>();

let snapshot: Row[] | undefined;

interface Listing {
  rows: Row[] | undefined;
  takenAt: number;
}

/** Those of this turn of the event loop, with environments and without. Many jobs that end together share them. */
const listings = new Map<boolean, Listing>();
/** By then a first process has its own group and mark. */
const SETTLED_MS = 100;

function list(withEnvironment: boolean): Row[] | undefined {
  const takenAt = performance.now();
  const rows = readTable(withEnvironment);
  listings.set(withEnvironment, { rows, takenAt });
  setImmediate(() => listings.clear());
  return rows;
}

export async function takeSnapshot(): Promise<<Result>(read: () => Result) => Result> {
  const rows = await readTableAsync();
  return (read) => {
    snapshot = rows;
    try {
      return read();
    } finally {
      snapshot = undefined;
    }
  };
}

/** For each of these processes, its own mark and its ancestors'. */
export function marksOf(pids: number[]): number[][] {
  const processes = new Map(readTable(true)?.map((row) => [row.pid, row]));
  const label = new RegExp(`${MARK_VARIABLE}=(\\d+)`, "g");
  return pids.map((pid) => {
    const marks = new Set<number>();
    for (let row = processes.get(pid); row && row.pid > 1; row = processes.get(row.ppid)) {
      for (const [, mark] of row.command.matchAll(label)) marks.add(Number(mark));
      const led = leaders.get(row.pid) ?? leaders.get(row.pgid);
      if (led !== undefined) marks.add(led);
    }
    return [...marks];
  });
}

export class PortableTree extends Tree<Relations> {
  /** Whether nothing holds the job's output any more. */
  readonly #silent: () => boolean;
  /** Once the first group has been seen gone, a later one with its id is a stranger's. */
  #groupGone = false;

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
    // Before the listing, which may take longer than this holds.
    const { ownsLeaderId } = this;
    // A snapshot shows no marks, and may be older than what is known.
    if (snapshot) return snapshot.length > 0 ? this.#membersIn(snapshot, ownsLeaderId) : this.presumed();
    const shared = this.#sharedRows(true);
    const members = shared && this.#membersIn(shared, ownsLeaderId);
    // One that has gone since may have left a child that is not listed.
    if (members?.every(({ pid }) => kill(pid, 0) !== "gone")) return this.remember(members);
    const rows = list(true);
    return rows ? this.remember(this.#membersIn(rows, ownsLeaderId)) : this.presumed();
  }

  #sharedRows(withEnvironment: boolean): Row[] | undefined {
    const listing = listings.get(withEnvironment);
    return listing && this.ageMs - (performance.now() - listing.takenAt) > SETTLED_MS ? listing.rows : undefined;
  }

  #membersIn(rows: Row[], ownsLeaderId: boolean): Relations[] {
    const label = `${MARK_VARIABLE}=${this.mark}`;
    const certain: Relations[] = [];
    const others: Relations[] = [];
    for (const row of rows) {
      const ours =
        row.command.includes(label) ||
        this.known.get(row.pid) === row.started ||
        (ownsLeaderId && [row.pgid, row.sid].includes(this.leader));
      (ours ? certain : others).push(row);
    }
    return certain.length > 0 ? withRelatives(certain, others) : [];
  }

  protected override presumed(): Relations[] {
    const { leader } = this;
    return this.#groupLives() ? [{ pid: leader, ppid: 0, pgid: leader, sid: leader, started: WHOLE_GROUP }] : [];
  }

  /** A second listing, because in the first nothing shows where the command ends and the environment begins. */
  protected commandsOf(members: Relations[]): (string | undefined)[] {
    if (members.every(isWholeGroup)) return ["its process group"];
    try {
      const namesIn = (rows: Row[] = []): (string | undefined)[] => {
        const commands = new Map(rows.map(({ pid, command }) => [pid, command]));
        return members.map(({ pid }) => commands.get(pid));
      };
      const names = namesIn(snapshot ?? this.#sharedRows(false));
      return snapshot || !names.includes(undefined) ? names : namesIn(list(false));
    } catch {
      // The members are known, and only their names are not.
      return [];
    }
  }

  protected send(member: Relations, signal: NodeJS.Signals): boolean {
    return kill(targetOf(member), signal) !== "refused";
  }

  protected watch(member: Relations, changed: () => void): () => void {
    let timer: NodeJS.Timeout;
    const check = (waitedMs: number): void => {
      const delay = Math.min(1 + waitedMs, LONGEST_CHECK_MS);
      const look = (): void =>
        waitedMs > RESCAN_MS || kill(targetOf(member), 0) === "gone" ? changed() : check(waitedMs + delay);
      timer = setTimeout(look, delay).unref();
    };
    check(0);
    return () => clearTimeout(timer);
  }

  #groupLives(): boolean {
    // A leader that has only just been forked has no group yet.
    this.#groupGone ||= !(this.leader > 0) || [-this.leader, this.leader].every((id) => kill(id, 0) === "gone");
    return !this.#groupGone;
  }

  /** Spares a short command the cost of `ps`, which is many times its own. */
  #leftNoTrace(): boolean {
    if (this.ageMs > SHORT_JOB_MS || !this.#silent() || this.#groupLives()) return false;
    for (let offset = 1; offset <= NEARBY_PIDS; offset++) if (kill(this.leader + offset, 0) !== "gone") return false;
    return true;
  }
}

function isWholeGroup({ started }: Relations): boolean {
  return Object.is(started, WHOLE_GROUP);
}

function targetOf(member: Relations): number {
  return isWholeGroup(member) ? -member.pgid : member.pid;
}

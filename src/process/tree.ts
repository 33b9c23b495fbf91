import type { ProcessInfo, ProcessTree } from "./backend.js";

const GRACE_MS = 2000;
/** How long a process may take to die of SIGKILL before it is named as one that would not end. */
const KILL_MS = 2000;
const RESCAN_MS = 100;

export type Relations = Omit<ProcessInfo, "command">;

/** Finds and ends one launch's processes. A back end says how they are listed, signalled and watched. */
export abstract class Tree<Member extends Relations> implements ProcessTree {
  /** The first process, until it is reaped. For that long its id, and so its group's, cannot be reused. */
  protected leader: number | undefined;

  constructor(leader?: number) {
    this.leader = leader;
  }

  /** The live members, oldest first. */
  protected abstract scan(): Member[];
  protected abstract commandOf(member: Member): string;
  /** False if this process has no right to. */
  protected abstract send(member: Member, signal: NodeJS.Signals): boolean;
  /** Calls back, later, when the member may be gone. Returns how to cancel. It does not keep the event loop alive. */
  protected abstract watch(member: Member, changed: () => void): () => void;

  leaderReaped(): void {
    this.leader = undefined;
  }

  members(): ProcessInfo[] {
    return this.#describe(this.scan());
  }

  signal(signal: NodeJS.Signals): void {
    this.#signalAll(this.scan(), signal);
  }

  async terminate(graceMs: number = GRACE_MS): Promise<ProcessInfo[]> {
    let members = this.scan();
    // Only once: what a handler starts in order to clean up is left to run for the rest of the grace.
    this.#signalAll(members, "SIGTERM");
    this.#signalAll(members, "SIGCONT");
    for (const end = performance.now() + graceMs; members[0] && performance.now() < end; members = this.scan()) {
      await this.#change(members[0], end);
    }
    for (const end = performance.now() + KILL_MS; members[0] && performance.now() < end; members = this.scan()) {
      const [dying] = this.#signalAll(members, "SIGKILL");
      if (!dying) break;
      await this.#change(dying, end);
    }
    return this.#describe(members);
  }

  async emptied(): Promise<void> {
    for (let [oldest] = this.scan(); oldest; [oldest] = this.scan()) await this.#change(oldest);
  }

  /** Returns those that could be signalled. */
  #signalAll(members: Member[], signal: NodeJS.Signals): Member[] {
    const group = this.leader;
    // A signal to a group also reaches a child that is being forked at that moment.
    const groupReached = group !== undefined && kill(-group, signal);
    return members.filter((member) => (groupReached && member.pgid === group) || this.send(member, signal));
  }

  #change(member: Member, deadline?: number): Promise<void> {
    return new Promise((resolve) => {
      const done = (): void => {
        clearTimeout(timer);
        cancel();
        resolve();
      };
      const timer = deadline && setTimeout(done, Math.max(1, Math.min(RESCAN_MS, deadline - performance.now())));
      const cancel = this.watch(member, done);
    });
  }

  #describe(members: Member[]): ProcessInfo[] {
    return members.map((member) => {
      const { pid, ppid, pgid, sid } = member;
      return { pid, ppid, pgid, sid, command: this.commandOf(member) };
    });
  }
}

/** Whether the signal was delivered. */
export function kill(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

/**
 * The members, with those of the others that descend from one or share its session. A launch begins a session,
 * and a session is entered only by birth, so no stranger can be in a member's.
 */
export function withRelatives<Member extends Relations>(members: Member[], others: Member[]): Member[] {
  const byParent = new Map<number, Member[]>();
  const bySession = new Map<number, Member[]>();
  for (const other of others) {
    file(byParent, other.ppid, other);
    // 0 is a session that cannot be seen from here.
    if (other.sid !== 0) file(bySession, other.sid, other);
  }
  const family = new Set(members);
  for (const { pid, sid } of family) {
    for (const relative of [...(byParent.get(pid) ?? []), ...(bySession.get(sid) ?? [])]) family.add(relative);
    bySession.delete(sid);
  }
  return [...family];
}

function file<Item>(index: Map<number, Item[]>, key: number, item: Item): void {
  const items = index.get(key);
  if (items) items.push(item);
  else index.set(key, [item]);
}

import { setTimeout as delay } from "node:timers/promises";
import { errnoOf } from "../protocol/errors.js";
import type { ProcessInfo, ProcessTree } from "./backend.js";

const GRACE_MS = 2000;
/** How long a process may take to die of SIGKILL before it is named as one that would not end. */
const KILL_MS = 2000;
const RESCAN_MS = 100;
/** How soon a look that failed is tried again, where nothing else would tell of a change. */
const RETRY_MS = 500;
/** A leftover that may be a filter or a daemon is given this long to end. */
const BRIEFLY_MS = 200;

/** No machine uses up its pids this fast, so within this time none comes round again. */
export const NO_REUSE_MS = 100;

export interface Relations extends Omit<ProcessInfo, "command"> {
  /** In the back end's own unit. With the pid, it names one process for good. */
  started: number;
}

/** The processes could not be listed or read, which says nothing of whether there are any. The message is the cause. */
export class CannotLook extends Error {}

/** Finds and ends one launch's processes. A back end says how they are listed, signalled and watched. */
export abstract class Tree<Member extends Relations> implements ProcessTree {
  unchecked: string | undefined;
  protected readonly mark: number;
  /** The first process, and so the first group and session. NaN for a tree that is known by its mark alone. */
  protected readonly leader: number;
  readonly #launchedAt = performance.now();
  #reapedAt: number | undefined;
  /** Start times by pid. A member stays one when the parent that it was found by has gone. */
  protected known = new Map<number, number>();

  constructor(mark: number, leader: number = Number.NaN) {
    this.mark = mark;
    this.leader = leader;
  }

  protected get ageMs(): number {
    return performance.now() - this.#launchedAt;
  }

  /** Whether a group or session with the leader's id can only be this tree's. */
  protected get ownsLeaderId(): boolean {
    return this.#reapedAt === undefined || performance.now() - this.#reapedAt < NO_REUSE_MS;
  }

  protected remember(members: Member[]): Member[] {
    this.known = new Map(members.map(({ pid, started }) => [pid, started]));
    return members;
  }

  /** The live members, oldest first. It may throw `CannotLook`. */
  protected abstract scan(): Member[];
  /** The members that can be told when `scan` cannot look. */
  protected presumed(): Member[] {
    return [];
  }

  protected abstract commandsOf(members: Member[]): (string | undefined)[];
  /** False if this process has no right to. */
  protected abstract send(member: Member, signal: NodeJS.Signals): boolean;
  /** Calls back, later, when the member may be gone. Returns how to cancel. It does not keep the event loop alive. */
  protected abstract watch(member: Member, changed: () => void): () => void;

  leaderReaped(): void {
    this.#reapedAt = performance.now();
  }

  members(): ProcessInfo[] {
    return this.#describe(this.#look());
  }

  isEmpty(): boolean {
    return this.members().length === 0 && this.unchecked === undefined;
  }

  isWindingDown(): boolean {
    return this.#reapedAt !== undefined && performance.now() - this.#reapedAt < BRIEFLY_MS;
  }

  signal(signal: NodeJS.Signals): void {
    this.#signalAll(this.#look(), signal);
  }

  async terminate(graceMs: number = GRACE_MS, signalled = false): Promise<ProcessInfo[]> {
    let members = this.#look();
    // Only once: what a handler starts in order to clean up is left to run for the rest of the grace.
    if (!signalled) this.#signalAll(members, "SIGTERM");
    this.#signalAll(members, "SIGCONT");
    for (const end = performance.now() + graceMs; members[0] && performance.now() < end; members = this.#look()) {
      await this.#change(members[0], end);
    }
    for (const end = performance.now() + KILL_MS; members[0] && performance.now() < end; members = this.#look()) {
      const [dying] = this.#signalAll(members, "SIGKILL");
      if (!dying) break;
      await this.#change(dying, end);
    }
    return this.#describe(members);
  }

  async emptied(): Promise<void> {
    for (let [oldest] = this.#look(); oldest || this.unchecked; [oldest] = this.#look()) {
      await (oldest && !this.unchecked ? this.#change(oldest) : delay(RETRY_MS, undefined, { ref: false }));
    }
  }

  #look(): Member[] {
    try {
      this.unchecked = undefined;
      return this.scan();
    } catch (error) {
      if (!(error instanceof CannotLook)) throw error;
      this.unchecked = error.message;
      return this.presumed();
    }
  }

  /** Returns those that could be signalled. */
  #signalAll(members: Member[], signal: NodeJS.Signals): Member[] {
    // A signal to a group also reaches a child that is being forked at that moment.
    // Until the leader is reaped, its id cannot be reused.
    const groupReached = this.leader > 0 && this.#reapedAt === undefined && kill(-this.leader, signal) === "sent";
    return members.filter((member) => (groupReached && member.pgid === this.leader) || this.send(member, signal));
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
    const commands = members.length > 0 ? this.commandsOf(members) : [];
    return members.map(({ pid, ppid, pgid, sid }, index) => ({ pid, ppid, pgid, sid, command: commands[index] ?? "" }));
  }
}

export function kill(pid: number, signal: NodeJS.Signals | 0): "sent" | "gone" | "refused" {
  try {
    process.kill(pid, signal);
    return "sent";
  } catch (error) {
    return errnoOf(error) === "ESRCH" ? "gone" : "refused";
  }
}

/**
 * The members, with those of the others that descend from one or share its session, oldest first. A launch begins
 * a session, and a session is entered only by birth, so no stranger can be in a member's.
 */
export function withRelatives<Member extends Relations>(members: Member[], others: Member[]): Member[] {
  const byParent = new Map<number, Member[]>();
  const bySession = new Map<number, Member[]>();
  for (const other of others) {
    file(byParent, other.ppid, other);
    if (sessionOf(other) !== 0) file(bySession, sessionOf(other), other);
  }
  // A mark that a stranger came by must not draw in the whole of the stranger's session.
  const strangers = new Set([process.pid, ...others.map(({ pid }) => pid)]);
  const family = new Set(members);
  for (const member of family) {
    for (const child of byParent.get(member.pid) ?? []) family.add(child);
    strangers.delete(member.pid);
    const session = sessionOf(member);
    if (strangers.has(session)) continue;
    for (const peer of bySession.get(session) ?? []) family.add(peer);
    bySession.delete(session);
  }
  return [...family].sort((a, b) => a.started - b.started || a.pid - b.pid);
}

/** The `ps` of macOS shows every session as 0, so there the group stands in. */
const sessionOf = ({ sid, pgid }: Relations): number => sid || pgid;

function file<Item>(index: Map<number, Item[]>, key: number, item: Item): void {
  const items = index.get(key);
  if (items) items.push(item);
  else index.set(key, [item]);
}

import { constants } from "node:os";
import { CannotLook, kill, NO_REUSE_MS, Tree, withRelatives } from "../tree.js";
import { everyPid, pidsAfter, pidsBetween, recentStatOf, settledUpTo } from "./candidates.js";
import { isNewborn, readsEndedPipe } from "./filters.js";
import { failedWith, libc, pidfdOpen, pidfdSignal } from "./libc.js";
import { markOf } from "./marks.js";
import { isBusy, lastPid, latestShortage, readProc, type Stat, statOf, strictly } from "./proc.js";
import { claimQuota, hasQuota } from "./quota.js";
import { Watch } from "./watch.js";

const MOST_CATCH_UPS = 8;
const COMMAND_BYTES = 4096;
/** How often a member is looked at when there is no descriptor to watch it with. */
const UNWATCHED_MS = 100;

/** What stands for the facts of a process whose `stat` cannot be read. */
const UNREAD = {
  name: "unknown",
  state: "?",
  ppid: 0,
  terminal: 0,
  foreground: 0,
  threads: 1,
  ticks: 0,
  childTicks: 0,
};

/** The marks of this process's running children, and of the trees that it took over. Whatever carries one of them belongs to no other tree. */
const runningMarks = new Set<number>();

export class LinuxTree extends Tree<Stat> {
  #seenUpTo = this.leader - 1;
  readonly #isSibling = (mark: number): boolean => mark !== this.mark && runningMarks.has(mark);

  constructor(mark: number, leader?: number) {
    super(mark, leader);
    runningMarks.add(mark);
  }

  override leaderReaped(): void {
    super.leaderReaped();
    runningMarks.delete(this.mark);
  }

  /** The members among those known and those born since. For frequent probes: it assumes that pids have not wrapped. */
  quickScan(): Stat[] {
    const last = lastPid();
    const born = pidsBetween(this.#seenUpTo, last);
    return unlessBlind(() => (born ? this.#select([...this.known.keys(), ...born], last) : this.scan())) ?? [];
  }

  override isWindingDown(): boolean {
    const finishing = (member: Stat): boolean =>
      isBusy(member) ? isNewborn(member) || readsEndedPipe(member) : super.isWindingDown() && readsEndedPipe(member);
    // Members are read one by one, so output may pass from one to the next meanwhile. The second look catches that.
    return (
      (unlessBlind(() => this.scan().some(finishing)) ?? super.isWindingDown()) || this.quickScan().some(finishing)
    );
  }

  protected scan(): Stat[] {
    return strictly(() => this.#search());
  }

  /** A mark can be read without a descriptor, though only of a pid that is known or can be guessed. */
  protected override presumed(): Stat[] {
    const pids = new Set([this.leader, ...this.known.keys(), ...pidsAfter(this.leader)]);
    return [...pids]
      .filter((pid) => pid > 0 && markOf(pid) === this.mark && !isThreadOrGone(pid))
      .map((pid) => ({ ...UNREAD, pid, pgid: libc.getpgid(pid), sid: libc.getsid(pid), started: Number.NaN }));
  }

  #search(): Stat[] {
    let last = lastPid();
    const young = this.ageMs < NO_REUSE_MS;
    let members = this.#select((young && pidsBetween(this.leader - 1, last)) || everyPid(last, this.#isSibling), last);
    // A member may have forked and left while the others were read.
    for (let round = 0; members.length === 0 && round < MOST_CATCH_UPS; round++) {
      const before = last;
      last = lastPid();
      if (last === before || Number.isNaN(last)) break;
      members = this.#select(pidsBetween(before, last) ?? everyPid(last, this.#isSibling), last);
    }
    return members;
  }

  protected commandsOf(members: Stat[]): string[] {
    return members.map(
      ({ pid, name }) => readProc(`/proc/${pid}/cmdline`, COMMAND_BYTES)?.replaceAll("\0", " ").trim() || name,
    );
  }

  protected send(member: Stat, signal: NodeJS.Signals): boolean {
    const pidfd = pin(member);
    if (pidfd === "gone") return true;
    // It was seen a moment ago, and no pid comes round again so soon.
    if (pidfd === "unpinned") return kill(member.pid, signal) !== "refused";
    const refused = pidfdSignal(pidfd, constants.signals[signal]) < 0 && failedWith("EPERM");
    libc.close(pidfd);
    return !refused;
  }

  protected watch(member: Stat, changed: () => void): () => void {
    const pidfd = hasQuota() ? pin(member) : "unpinned";
    if (typeof pidfd === "string") {
      const timer = setTimeout(changed, pidfd === "gone" ? 1 : UNWATCHED_MS).unref();
      return () => clearTimeout(timer);
    }
    const watch = new Watch(pidfd, "readable", changed).unref();
    const release = claimQuota(1);
    return () => {
      release();
      watch.close();
      libc.close(pidfd);
    };
  }

  #select(pids: number[], last: number): Stat[] {
    const sessionIsOurs = this.ownsLeaderId;
    const certain: Stat[] = [];
    const strangers: number[] = [];
    for (const pid of new Set(pids)) {
      const mark = pid === process.pid ? undefined : markOf(pid);
      if (mark === undefined || this.#isSibling(mark)) continue;
      const ours = mark === this.mark || (sessionIsOurs && libc.getsid(pid) === this.leader);
      const stat = ours || this.known.has(pid) ? statOf(pid) : undefined;
      if (stat && (ours || this.known.get(pid) === stat.started)) certain.push(stat);
      else if (!ours) strangers.push(pid);
    }
    // Reading a process's relations costs ten times as much as reading its mark, and most trees are empty.
    const others = certain.length > 0 ? strangers.flatMap((pid) => recentStatOf(pid) ?? []) : [];
    const fresh = new Set(certain);
    const family = withRelatives(certain, others);
    const members = this.remember(family.flatMap((member) => (fresh.has(member) ? member : (asItIsNow(member) ?? []))));
    // A busy member may be in the middle of a fork.
    this.#seenUpTo = members.some(isBusy) ? settledUpTo(last) : last;
    return members;
  }
}

/** Nothing if it has ended. */
function asItIsNow({ pid, started }: Stat): Stat | undefined {
  const stat = statOf(pid);
  return stat?.started === started ? stat : undefined;
}

/** A descriptor for this very process. Once it is `gone`, its pid may be another's. */
function pin(member: Stat): number | "gone" | "unpinned" {
  if (Number.isNaN(member.started)) return "unpinned";
  const pidfd = pidfdOpen(member.pid);
  if (pidfd < 0) return latestShortage() ? "unpinned" : "gone";
  const isSame = unlessBlind(() => asItIsNow(member) !== undefined);
  if (isSame) return pidfd;
  libc.close(pidfd);
  return isSame === false ? "gone" : "unpinned";
}

/** The kernel tells these apart before it asks for a descriptor. */
function isThreadOrGone(pid: number): boolean {
  const pidfd = pidfdOpen(pid);
  if (pidfd >= 0) libc.close(pidfd);
  return pidfd < 0 && !latestShortage();
}

function unlessBlind<Result>(look: () => Result): Result | undefined {
  try {
    return strictly(look);
  } catch (error) {
    if (error instanceof CannotLook) return undefined;
    throw error;
  }
}

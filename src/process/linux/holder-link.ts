import type { Child, ChildListener, Exit, Holder } from "../backend.js";
import { UNSEEN_EXIT } from "../exit.js";
import type { FromHolder, ToHolder } from "../holder-protocol.js";
import { kill } from "../tree.js";
import { assemble, descriptorsOf } from "./children.js";
import { type Descriptors, ROLES, type Role } from "./descriptors.js";
import { libc, memoryFile, pidfdOpen } from "./libc.js";
import { type Letter, Mailbox } from "./mailbox.js";
import { readDeniedWith } from "./proc.js";
import { Watch } from "./watch.js";

/** A holder that takes no message for this long is given up, since the keeper waits for it. */
const PATIENCE_MS = 3000;
const HANDOVER_MS = 60_000;

/** The keeper's side of the socket to its holder. */
export class HolderLink implements Holder {
  readonly memoryFile = memoryFile;
  #pid: number | undefined = process.ppid;
  readonly #mailbox = new Mailbox<ToHolder, FromHolder>(0);
  readonly #watch: Watch;
  readonly #inherited = new Map<string, number>();
  /** Exits that came before their child was adopted. */
  readonly #exits = new Map<string, Exit>();
  readonly #adopted = new Map<string, { pid: number; exited(exit: Exit): void }>();

  /** Returns once the holder has handed over all that it has. */
  constructor() {
    this.#watch = new Watch(this.#mailbox.fd, "readable", () => this.#readUntil(undefined, 0)).unref();
    if (!this.#readUntil("ready", HANDOVER_MS)) this.#lose();
  }

  get pid(): number | undefined {
    return this.#pid;
  }

  inherited(prefix: string): string[] {
    return [...this.#inherited.keys()].filter((name) => name.startsWith(prefix));
  }

  take(name: string): number | undefined {
    const fd = this.#inherited.get(name);
    this.#inherited.delete(name);
    return fd;
  }

  dropInherited(): void {
    for (const [name, fd] of this.#inherited) {
      libc.close(fd);
      this.drop(name);
    }
    this.#inherited.clear();
  }

  hold(name: string, fd: number, pid?: number): void {
    this.#send({ type: "hold", name, pid }, fd);
  }

  drop(name: string): void {
    this.#send({ type: "drop", name });
  }

  noteServed(): void {
    this.#send({ type: "served" });
  }

  setSuccessor(argv: string[]): void {
    this.#send({ type: "successor", argv });
  }

  holdChild(name: string, child: Child): boolean {
    const descriptors = descriptorsOf(child);
    for (const [role, fd] of descriptors?.open ?? []) this.hold(`${name}/${role}`, fd);
    if (descriptors) this.#mirror(name, descriptors);
    return descriptors !== undefined;
  }

  adoptChild(name: string, known: { pid: number; mark: number; exit?: Exit }, listener: ChildListener): Child {
    const open = new Map<Role, number>();
    for (const role of ROLES) {
      const fd = this.take(`${name}/${role}`);
      if (fd !== undefined) open.set(role, fd);
    }
    const { child, descriptors, exited } = assemble(known, open, listener);
    this.#mirror(name, descriptors);
    // The child is no descendant of this keeper, so under Yama only the holder may see what it waits for.
    readDeniedWith((path, length, position) => this.#read(path, length, position));

    const exit = known.exit ?? this.#exits.get(name);
    if (exit) setImmediate(exited, exit);
    else if (this.#pid === undefined) awaitUnseenEnd(known.pid, exited);
    else this.#adopted.set(name, { pid: known.pid, exited });
    return child;
  }

  /** The holder's copy of a descriptor must close with ours, or a program would never see the end of its input. */
  #mirror(name: string, descriptors: Descriptors): void {
    descriptors.onChange = (role, fd) =>
      fd === undefined ? this.drop(`${name}/${role}`) : this.hold(`${name}/${role}`, fd);
  }

  #read(path: string, length: number, position: bigint | number): string | undefined {
    this.#send({ type: "read", path, length, position: String(position) });
    const answer = this.#readUntil("read", PATIENCE_MS);
    if (!answer) this.#lose();
    return answer?.type === "read" ? answer.latin1 : undefined;
  }

  #send(message: ToHolder, fd?: number): void {
    if (this.#pid !== undefined && !this.#mailbox.send(message, fd, PATIENCE_MS)) this.#lose();
  }

  #readUntil(type: FromHolder["type"] | undefined, waitMs: number): FromHolder | undefined {
    while (this.#pid !== undefined) {
      const letter = this.#mailbox.receive(waitMs);
      if (letter === "closed") this.#lose();
      if (!letter || letter === "closed") return undefined;
      if (letter.message.type === type) return letter.message;
      this.#takeIn(letter);
    }
    return undefined;
  }

  #takeIn({ message, fd }: Letter<FromHolder>): void {
    if (message.type !== "held" && message.type !== "exited") return;
    const { name, exit } = message;
    if (fd !== undefined) this.#inherited.set(name, fd);
    if (!exit) return;
    const adopted = this.#adopted.get(name);
    if (adopted) setImmediate(adopted.exited, exit);
    else if (this.#inherited.has(name)) this.#exits.set(name, exit);
    this.#adopted.delete(name);
  }

  #lose(): void {
    if (this.#pid === undefined) return;
    // One that only hangs would go on holding pipes that this keeper has closed.
    if (process.ppid === this.#pid) kill(this.#pid, "SIGKILL");
    this.#pid = undefined;
    this.#watch.close();
    for (const { pid, exited } of this.#adopted.values()) awaitUnseenEnd(pid, exited);
  }
}

/** With no holder, an adopted process's status goes to init. Its end can still be seen. */
function awaitUnseenEnd(pid: number, exited: (exit: Exit) => void): void {
  const pidfd = pidfdOpen(pid);
  if (pidfd < 0) return void setImmediate(exited, UNSEEN_EXIT);
  const watch = new Watch(pidfd, "readable", () => {
    watch.close();
    libc.close(pidfd);
    exited(UNSEEN_EXIT);
  });
}

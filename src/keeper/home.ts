import { once } from "node:events";
import {
  chmodSync,
  existsSync,
  type FSWatcher,
  fstatSync,
  mkdirSync,
  openSync,
  rmSync,
  statSync,
  utimesSync,
  watch,
} from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import type { Holder } from "../process/backend.js";
import { identityOf, readPidFile, writePidFile } from "../protocol/pid-file.js";
import { lockIn, prepareStateDir, socketIn, withSocketPath } from "../protocol/state-dir.js";
import { IN_MEMORY } from "../store/format.js";
import { tryLock } from "../store/lock.js";

/** `rm -r` may have begun with the lock, and would fail on a new one. */
const DELETION_MS = 250;

/** A keeper's hold on its state directory: the lock that makes it the only one, and its socket. */
export class Home {
  readonly stateDir: string;
  readonly logDir: string;
  readonly storePath: string;
  readonly ephemeral: boolean;
  /** The directory is a copy of another keeper's, whose processes its records name. */
  readonly copied: boolean;
  readonly #holder: Holder | undefined;
  /** The open directory. While it is open, no other can get its inode. */
  readonly #directory: number;
  #lockInode: number;
  #server: Server | undefined;
  #watcher: FSWatcher | undefined;
  #onLost: (() => void) | undefined;

  /** Nothing, if another keeper has the directory, or the last one's has been deleted. */
  static claim(stateDir: string, ephemeral: boolean, holder: Holder | undefined): Home | undefined {
    const inherited = holder?.take("directory");
    if (inherited !== undefined && !(isAt(stateDir, inherited) && existsSync(storeIn(stateDir)))) return undefined;
    prepareStateDir(stateDir);
    if (tryLock(lockIn(stateDir))) return new Home(stateDir, ephemeral, holder, inherited ?? openSync(stateDir, "r"));
    // Some caller could not reach the keeper that has it. That one watches the lock, and will now look to its socket.
    utimesSync(lockIn(stateDir), new Date(), new Date());
    return undefined;
  }

  private constructor(stateDir: string, ephemeral: boolean, holder: Holder | undefined, directory: number) {
    this.stateDir = stateDir;
    this.logDir = join(stateDir, "logs");
    this.storePath = ephemeral ? IN_MEMORY : storeIn(stateDir);
    this.ephemeral = ephemeral;
    this.copied = readPidFile(stateDir)?.copied ?? false;
    this.#holder = holder;
    this.#directory = directory;
    this.#lockInode = statSync(lockIn(stateDir)).ino;
    mkdirSync(this.logDir, { recursive: true });
  }

  /** The holder keeps the socket open, so that callers wait for the next keeper and start none of their own. */
  async listen(onConnection: (socket: Socket) => void): Promise<void> {
    const fd = this.#holder?.take("socket");
    const server = createServer(onConnection);
    writePidFile(this.stateDir);
    this.#holder?.hold("directory", this.#directory);
    if (fd === undefined || !existsSync(socketIn(this.stateDir))) await this.#bind(server);
    else await once(server.listen({ fd }), "listening");
    this.#server = server;
  }

  /** Makes anew what a user or a cleaner of temporary files has deleted. False if the directory itself is gone. */
  repair(): boolean {
    if (!this.#isIntact()) return false;
    if (!this.#hasLock()) this.#lockAgain();
    if (!existsSync(this.logDir)) mkdirSync(this.logDir);
    if (this.#server && !existsSync(socketIn(this.stateDir))) void this.#bind(this.#server.close());
    return true;
  }

  onLost(callback: () => void): void {
    const look = (): unknown => this.repair() || callback();
    this.#onLost = callback;
    this.#watcher?.close();
    try {
      this.#watcher = watch(lockIn(this.stateDir), () => (this.#hasLock() ? look() : setTimeout(look, DELETION_MS)));
      this.#watcher.on("error", () => {});
    } catch {
      // The user has no watches left. The keeper also looks before each launch, and once a minute.
    }
    if (!this.#hasLock()) setTimeout(look, DELETION_MS);
  }

  release(): void {
    if (!this.#isIntact()) return;
    rmSync(socketIn(this.stateDir), { force: true });
    if (this.ephemeral) rmSync(this.stateDir, { recursive: true, force: true });
  }

  async #bind(server: Server): Promise<void> {
    const path = socketIn(this.stateDir);
    // Having the lock proves that a socket here is stale.
    rmSync(path, { force: true });
    await withSocketPath(this.stateDir, (short) => once(server.listen(short), "listening"));
    chmodSync(path, 0o600);
    this.#holder?.hold("socket", (server as unknown as { _handle: { fd: number } })._handle.fd);
  }

  /** A keeper that gets the new lock first cannot open the store, and so gives it up again. */
  #lockAgain(): void {
    if (!tryLock(lockIn(this.stateDir))) return;
    this.#lockInode = statSync(lockIn(this.stateDir), { throwIfNoEntry: false })?.ino ?? -1;
    if (this.#onLost) this.onLost(this.#onLost);
  }

  #hasLock(): boolean {
    return statSync(lockIn(this.stateDir), { throwIfNoEntry: false })?.ino === this.#lockInode;
  }

  /** False once the directory has been deleted or emptied, even if another keeper has made it anew. */
  #isIntact(): boolean {
    return this.#hasLock() || (isAt(this.stateDir, this.#directory) && this.#hasOwnStore());
  }

  #hasOwnStore(): boolean {
    return this.ephemeral || (existsSync(this.storePath) && readPidFile(this.stateDir)?.pid === process.pid);
  }
}

function storeIn(stateDir: string): string {
  return join(stateDir, "jobs.db");
}

function isAt(path: string, directory: number): boolean {
  const { dev, ino } = fstatSync(directory);
  return identityOf(path) === `${dev}:${ino}`;
}

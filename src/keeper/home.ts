import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, rmSync, statSync, utimesSync, watch } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { lockIn, prepareStateDir, socketIn, withSocketPath } from "../protocol/state-dir.js";
import { tryLock } from "../store/lock.js";

/** A keeper's hold on its state directory: the lock that makes it the only one, and its socket. */
export class Home {
  readonly stateDir: string;
  readonly logDir: string;
  readonly ephemeral: boolean;
  readonly #socketPath: string;
  readonly #lockPath: string;
  readonly #lockInode: number;
  #server: Server | undefined;

  /** Nothing, if another keeper has the directory. */
  static claim(stateDir: string, ephemeral: boolean): Home | undefined {
    prepareStateDir(stateDir);
    const lockPath = lockIn(stateDir);
    if (tryLock(lockPath)) return new Home(stateDir, ephemeral, lockPath);
    // Some caller could not reach the holder. It watches the lock, and will now look to its socket.
    utimesSync(lockPath, new Date(), new Date());
    return undefined;
  }

  private constructor(stateDir: string, ephemeral: boolean, lockPath: string) {
    this.stateDir = stateDir;
    this.logDir = join(stateDir, "logs");
    this.ephemeral = ephemeral;
    this.#socketPath = socketIn(stateDir);
    this.#lockPath = lockPath;
    this.#lockInode = statSync(lockPath).ino;
    mkdirSync(this.logDir, { recursive: true });
  }

  async listen(onConnection: (socket: Socket) => void): Promise<void> {
    // Holding the lock proves that a socket here is stale.
    rmSync(this.#socketPath, { force: true });
    const server = createServer(onConnection).on("listening", () => chmodSync(this.#socketPath, 0o600));
    await this.#bind(server);
    this.#server = server;
  }

  /** Makes anew what a user or a cleaner of temporary files has deleted. False if the directory itself is gone. */
  repair(): boolean {
    if (!this.#isIntact()) return false;
    if (!existsSync(this.logDir)) mkdirSync(this.logDir);
    if (this.#server && !existsSync(this.#socketPath)) void this.#bind(this.#server.close());
    return true;
  }

  onLost(callback: () => void): void {
    try {
      watch(this.#lockPath, () => this.repair() || callback()).on("error", () => {});
    } catch {
      // The user has no watches left. The keeper also looks before each launch, and once a minute.
    }
  }

  release(): void {
    if (!this.#isIntact()) return;
    rmSync(this.#socketPath, { force: true });
    if (this.ephemeral) rmSync(this.stateDir, { recursive: true, force: true });
  }

  #bind(server: Server): Promise<unknown> {
    return withSocketPath(this.stateDir, (path) => once(server.listen(path), "listening"));
  }

  /** False once the directory has been deleted, even if another keeper has made it anew. */
  #isIntact(): boolean {
    return statSync(this.#lockPath, { throwIfNoEntry: false })?.ino === this.#lockInode;
  }
}

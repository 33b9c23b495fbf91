import { chmodSync, rmSync, statSync, watch } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { prepareStateDir } from "../protocol/state-dir.js";
import { tryLock } from "../store/lock.js";

/** A keeper's hold on its state directory: the lock that makes it the only one, and its socket. */
export class Home {
  readonly stateDir: string;
  readonly ephemeral: boolean;
  readonly #socketPath: string;
  readonly #lockPath: string;
  readonly #lockInode: number;

  /** Nothing, if another keeper has the directory. */
  static claim(stateDir: string, ephemeral: boolean): Home | undefined {
    const { socketPath } = prepareStateDir(stateDir);
    const lockPath = join(stateDir, "keeper.lock");
    return tryLock(lockPath) ? new Home(stateDir, ephemeral, socketPath, lockPath) : undefined;
  }

  private constructor(stateDir: string, ephemeral: boolean, socketPath: string, lockPath: string) {
    this.stateDir = stateDir;
    this.ephemeral = ephemeral;
    this.#socketPath = socketPath;
    this.#lockPath = lockPath;
    this.#lockInode = statSync(lockPath).ino;
  }

  async listen(onConnection: (socket: Socket) => void): Promise<void> {
    // Holding the lock proves that a socket here is stale.
    rmSync(this.#socketPath, { force: true });
    const server = createServer(onConnection);
    await new Promise<void>((resolve, reject) => server.on("error", reject).listen(this.#socketPath, resolve));
    chmodSync(this.#socketPath, 0o600);
  }

  /** False once the directory has been deleted, even if another keeper has made it anew. */
  isIntact(): boolean {
    return statSync(this.#lockPath, { throwIfNoEntry: false })?.ino === this.#lockInode;
  }

  onLost(callback: () => void): void {
    try {
      watch(this.#lockPath, () => this.isIntact() || callback()).on("error", () => {});
    } catch {
      // The user has no watches left. The keeper also looks before each launch, and once a minute.
    }
  }

  vacate(): void {
    if (!this.isIntact()) return;
    rmSync(this.#socketPath, { force: true });
    if (this.ephemeral) rmSync(this.stateDir, { recursive: true, force: true });
  }
}

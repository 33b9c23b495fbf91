import { createHash } from "node:crypto";
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { tailOf } from "../log/pieces.js";
import type { Peer } from "../protocol/peer.js";
import type { Database } from "../store/database.js";
import { MirrorTable, type PendingEntry } from "../store/mirror-table.js";
import type { MirrorTarget, StoredJob } from "../store/stored-job.js";
import type { Job } from "./job.js";
import { type JobFacts, MIRRORED_BYTES } from "./state.js";

const RETRY_MS = { first: 250, most: 60_000 };
const MAX_NAME_CHARS = 200;

/** Writes the end of each ended job's log to its mirror, once, and keeps trying where that fails. */
export class Mirror {
  readonly #table: MirrorTable;
  readonly #defaultDir: string;
  /** The open connections that have a `write` function, each with its scope. */
  readonly #hosts = new Map<Peer, string>();
  readonly #writing = new Set<string>();
  #retry: NodeJS.Timeout | undefined;
  #failures = 0;

  constructor(db: Database, stateDir: string) {
    this.#table = new MirrorTable(db);
    this.#defaultDir = join(stateDir, "mirror");
    setImmediate(() => this.#flush());
  }

  /** Call it before the outcome is stored, so that no crash falls between the two. It never throws. */
  take(job: Job): void {
    const { scope, jobId, origin, mirror: target } = job.facts;
    if (!target) return;
    try {
      const base64 = tailOf(job.output.log, MIRRORED_BYTES).toString("base64");
      const entry = { path: pathOf(job.facts), scope, jobId, writer: origin, target, base64 };
      if (target !== "host" && this.#writeFiles(entry)) return;
      this.#table.add(entry);
      this.#offer(jobId, scope, target === "host");
    } catch {
      // Neither the mirror nor the store can be written, which must not keep the outcome back.
    }
  }

  /** The default mirror is part of the state, so a job's entry there goes when the job does. */
  forget(record: StoredJob): void {
    if (record.mirror !== "state") return;
    const log = join(this.#defaultDir, pathOf(record));
    for (const file of [log, writerFileOf(log)]) rmSync(file, { force: true });
  }

  addHost(peer: Peer, scope: string): void {
    this.#hosts.set(peer, scope);
    void peer.closed.then(() => this.#hosts.delete(peer));
    this.#flush();
  }

  #flush(): void {
    for (const { jobId, scope, toHost } of this.#table.pending()) this.#offer(jobId, scope, toHost === 1);
  }

  #offer(jobId: string, scope: string, toHost: boolean): void {
    const host = toHost ? [...this.#hosts].findLast(([, its]) => its === scope)?.[0] : undefined;
    if (!this.#writing.has(jobId) && (host || !toHost)) void this.#deliver(jobId, host);
  }

  async #deliver(jobId: string, host: Peer | undefined): Promise<void> {
    this.#writing.add(jobId);
    try {
      const entry = this.#table.entry(jobId) as PendingEntry;
      if (host) await host.call("mirror", { ...entry, target: undefined });
      else if (!this.#writeFiles(entry)) return this.#retryLater();
      this.#table.settle(jobId);
      this.#failures = 0;
    } catch {
      this.#retryLater();
    } finally {
      this.#writing.delete(jobId);
    }
  }

  #retryLater(): void {
    this.#retry ??= setTimeout(
      () => {
        this.#retry = undefined;
        this.#flush();
      },
      Math.min(RETRY_MS.first * 2 ** this.#failures++, RETRY_MS.most),
    );
  }

  /** Whether it worked. Whoever sees the log finds it whole, and its writer beside it. */
  #writeFiles({ path, target, base64, ...about }: PendingEntry): boolean {
    const file = join(this.#dirOf(target), path);
    try {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(writerFileOf(file), `${JSON.stringify(about)}\n`);
      writeFileSync(`${file}.new`, base64, "base64");
      renameSync(`${file}.new`, file);
      return true;
    } catch {
      return false;
    }
  }

  #dirOf(target: MirrorTarget): string {
    return typeof target === "object" ? target.dir : this.#defaultDir;
  }
}

/** A scope is any text, often a path, and becomes one file name that no other scope has. */
function pathOf({ scope, jobId }: JobFacts): string {
  const name = encodeURIComponent(Buffer.from(scope).toString()).replace(/^\./, "%2E");
  if (name.length <= MAX_NAME_CHARS) return `${name}/${jobId}.log`;
  const hash = createHash("sha256").update(scope).digest("hex").slice(0, 16);
  return `${name.slice(0, MAX_NAME_CHARS)}-${hash}/${jobId}.log`;
}

function writerFileOf(log: string): string {
  return log.replace(/\.log$/, ".json");
}

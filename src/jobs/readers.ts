// A reader is whoever an answer is for: a conversation, an MCP connection, or else all callers of the library or the CLI.
// Each is told of its own jobs. This knows which are still there, since an agent takes over from those that have gone.
// Nothing is moved for that: ownership is asked each time, so a reader that comes back has what is left of its own.
import { uptime } from "node:os";
import { kill } from "../process/tree.js";
import type { Interface, WireContext } from "../protocol/session.js";
import type { ReaderTable, SeenReader } from "../store/reader-table.js";
import type { Requester } from "./requester.js";

const IDLE_MS = 30 * 60_000;
const SAVE_EVERY_MS = 60_000;
/** It has no place in any output, so its polls always start at the top. */
export const OBSERVER = "observer";
/** A person or a script may be behind these, who must not take an agent's news. */
const NOT_AGENTS = ["cli", "library", OBSERVER];

export type Reader = Pick<Requester, "scope" | "reader">;

/** An MCP server on stdio, whose readers last as long as its connection. */
export interface StdioServer {
  pid: number;
  closed: Promise<unknown>;
}

interface Presence extends SeenReader {
  calls: number;
  savedAt: number;
  server?: StdioServer;
  hints?: Set<string>;
}

export function readerOf(via: Interface, { origin, observer }: WireContext): string {
  if (observer) return OBSERVER;
  return origin?.conversationId === undefined ? via : `conversation ${origin.conversationId}`;
}

export function isPerson(reader: string): boolean {
  return reader === "cli" || reader === OBSERVER;
}

export class Readers {
  readonly #table: ReaderTable;
  readonly #known = new Map<string, Presence>();
  #prunedAt = 0;

  constructor(table: ReaderTable) {
    this.#table = table;
    const bootedAt = Date.now() - uptime() * 1000;
    this.#withTable(() => {
      for (const { pid, ...seen } of table.all()) {
        const presence = { ...seen, pid, calls: 0, savedAt: seen.seenAt };
        // After a reboot, that pid is another process's.
        this.#known.set(
          seen.id,
          pid !== null && seen.seenAt < bootedAt ? { ...presence, pid: null, seenAt: 0 } : presence,
        );
      }
    });
  }

  /** Keeps the reader present for the length of a call. */
  async during<Result>(reader: Reader, server: StdioServer | undefined, call: () => Promise<Result>): Promise<Result> {
    const id = idOf(reader);
    const presence = this.#known.get(id) ?? { id, seenAt: 0, pid: null, calls: 0, savedAt: 0 };
    this.#known.set(id, presence);
    if (server && presence.server !== server) this.#attach(presence, server);
    // Its server died unseen, and the conversation goes on without one.
    else if (!presence.server && presence.pid !== null && !isPresent(presence)) presence.pid = null;
    presence.calls++;
    this.#touch(presence);
    try {
      return await call();
    } finally {
      // A call that its closing connection cut short does not bring the reader back.
      if (presence.seenAt > 0) this.#touch(presence);
      presence.calls--;
    }
  }

  /** Gives a standing piece of advice the first time that it is asked for this reader. */
  once(reader: Reader, hint: string): string | undefined {
    const presence = this.#known.get(idOf(reader));
    // Many people and programs share the other readers.
    if (!presence || NOT_AGENTS.includes(reader.reader)) return hint;
    presence.hints ??= new Set();
    if (presence.hints.has(hint)) return undefined;
    presence.hints.add(hint);
    return hint;
  }

  isGone(reader: Reader): boolean {
    const presence = this.#known.get(idOf(reader));
    return !presence || !isPresent(presence);
  }

  /** Whether this reader is the one to be told of `owner`'s jobs. */
  standsFor({ scope, reader }: Reader, owner: string): boolean {
    return reader === owner || (!NOT_AGENTS.includes(reader) && this.isGone({ scope, reader: owner }));
  }

  #attach(presence: Presence, server: StdioServer): void {
    Object.assign(presence, { server, pid: server.pid, savedAt: 0 });
    void server.closed.then(() => {
      if (presence.server !== server) return;
      Object.assign(presence, { server: undefined, pid: null, seenAt: 0, savedAt: 0 });
      this.#withTable(() => this.#table.delete(presence.id));
    });
  }

  #touch(presence: Presence): void {
    const now = Date.now();
    presence.seenAt = now;
    if (Math.abs(now - presence.savedAt) < SAVE_EVERY_MS) return;
    presence.savedAt = now;
    this.#withTable(() => this.#table.save(presence));
    if (now - this.#prunedAt < SAVE_EVERY_MS) return;
    this.#prunedAt = now;
    for (const [id, other] of this.#known) {
      if (!isPresent(other) && this.#known.delete(id)) this.#withTable(() => this.#table.delete(id));
    }
  }

  #withTable(work: () => void): void {
    try {
      work();
    } catch {
      // The store cannot be written. At worst, the next keeper takes a reader for gone.
    }
  }
}

function isPresent({ calls, pid, seenAt, server }: Presence): boolean {
  if (calls > 0 || server) return true;
  return pid === null ? Date.now() - seenAt < IDLE_MS : kill(pid, 0) === "sent";
}

export function idOf({ scope, reader }: Reader): string {
  return JSON.stringify([scope, reader]);
}

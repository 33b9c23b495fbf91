// Which ports are an execution's, and the waits for one. A listener is its own if a process of its tree holds it.
// Docker and the like publish a port from outside the tree, so a listener on a port that the execution is expected to
// open also counts, if it appeared after the launch and is no other job's.
import type { ClientRequest } from "node:http";
import type { Listener } from "../process/backend.js";
import { loopbackOf } from "../process/ports.js";
import { messageOf } from "../protocol/errors.js";
import type { Execution } from "./execution.js";

/** Each request is a line in the server's log, so they come ever less often. */
const REQUEST_GAP_MS = { first: 10, longest: 500 };
const REQUEST_TIMEOUT_MS = 30_000;

export interface PortCondition {
  /** 0 is any. */
  port: number;
  /** A path there that must answer with a status below 400. */
  http?: string;
  /** Names the job of the process with these marks, if it has one. */
  jobWith?(marks: number[]): string | undefined;
}

interface Verdict {
  met: boolean;
  note?: string;
}

/** Finds the ports of these executions, all in one look, and leaves them in each one's `ports`. It never rejects. */
export async function lookAtPorts(executions: Execution[]): Promise<void> {
  const listeners = await executions[0]?.backend.ownedListeners().catch(() => undefined);
  if (!listeners) return;
  const marks = new Set(listeners.flatMap(({ owner }) => owner?.marks ?? []));
  for (const execution of executions) {
    const mayHaveAny = marks.has(execution.plan.mark) || execution.published.size > 0;
    if (!mayHaveAny && execution.ports.length === 0) continue;
    const own = listeners.filter((listener) => isInTree(listener, execution) || isPublished(listener, execution));
    notePorts(
      execution,
      own.map(({ port }) => port),
    );
  }
}

/** One wait for a port, or for an answer on it. */
export class PortWait {
  readonly #execution: Execution;
  readonly #condition: PortCondition;
  #request: ClientRequest | undefined;
  #look: Promise<Verdict | undefined> | undefined;
  #requests = 0;
  #nextRequestAt = 0;
  #stopped = false;
  /** Why an HTTP condition does not hold so far. */
  #obstacle: string | undefined;

  constructor(execution: Execution, condition: PortCondition) {
    this.#execution = execution;
    this.#condition = condition;
  }

  get obstacle(): string | undefined {
    const { http } = this.#condition;
    return this.#obstacle ?? (http && `It listens on no port to ask for ${http}.`);
  }

  get looking(): boolean {
    return this.#look !== undefined;
  }

  /** Nothing while the wait should go on. It never rejects. */
  look(): Promise<Verdict | undefined> {
    this.#look ??= this.#lookNow().finally(() => (this.#look = undefined));
    return this.#look;
  }

  stop(): void {
    this.#stopped = true;
    this.#request?.destroy();
  }

  async #lookNow(): Promise<Verdict | undefined> {
    const execution = this.#execution;
    const { port, http } = this.#condition;
    const all = await execution.backend.ownedListeners(port || undefined).catch(() => undefined);
    if (!all) return undefined;
    const own = all.filter((listener) => isInTree(listener, execution));
    const expected = port || execution.plan.port;
    const outside = own.length > 0 ? undefined : all.find((listener) => listener.port === expected);
    if (!outside && expected) execution.earlierListeners?.delete(expected);

    const verdict = outside ? this.#judgeOutsider(outside) : { met: true };
    if (!verdict.met) return verdict;
    const listeners = outside ? [outside] : own;
    if (listeners.length === 0) return undefined;
    notePorts(execution, [...execution.ports, ...listeners.map((listener) => listener.port)]);
    return http === undefined || (await this.#answers(listeners, http)) ? verdict : undefined;
  }

  #judgeOutsider({ port, socket, owner }: Listener): Verdict {
    const { earlierListeners, published, journal } = this.#execution;
    const job = owner && this.#condition.jobWith?.(owner.marks);
    const holder = owner ? `pid ${owner.pid} (${owner.name})${job ? ` of ${job}` : ""}` : "another user's process";
    const earlier = earlierListeners?.get(port)?.includes(socket);
    if (earlier) return { met: false, note: `Port ${port} was already in use before this job started, by ${holder}.` };
    if (job) return { met: false, note: `Port ${port} is in use by ${holder}.` };
    journal.note({ published: [port, socket] });
    published.set(port, socket);
    const doubt = earlierListeners ? "" : " It is not known whether it was in use before this job.";
    return { met: true, note: `Port ${port} is held outside this job, by ${holder}.${doubt}` };
  }

  async #answers(listeners: Listener[], path: string): Promise<boolean> {
    if (performance.now() < this.#nextRequestAt) return false;
    const { port } = this.#execution.plan;
    // Its other ports may be a debugger's or a database's.
    const main = listeners.filter((listener) => listener.port === port);
    for (const listener of main.length > 0 ? main : listeners) if (await this.#ask(listener, path)) return true;
    const gap = Math.min(REQUEST_GAP_MS.longest, REQUEST_GAP_MS.first * 1.5 ** this.#requests++);
    this.#nextRequestAt = performance.now() + gap;
    return false;
  }

  async #ask(listener: Listener, path: string): Promise<boolean> {
    const { port, address } = listener;
    const host = loopbackOf(listener);
    const asked = `GET ${path} on port ${port}`;
    this.#obstacle = host
      ? `${asked} has no answer yet.`
      : `Port ${port} listens on ${address}, and only loopback is asked.`;
    const { get } = await import("node:http");
    if (!host || this.#stopped) return false;
    try {
      const status = await new Promise<number>((resolve, reject) => {
        const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
        const escaped = path.replace(/[^!-~]+/g, encodeURIComponent);
        this.#request = get({ host, port, path: escaped, agent: false, signal }, (response) => {
          resolve(response.statusCode as number);
          response.on("error", () => {}).resume();
        }).on("error", reject);
      });
      this.#obstacle = `${asked} answered ${status}.`;
      return status < 400;
    } catch (error) {
      this.#obstacle = `${asked} failed: ${messageOf(error)}.`;
      return false;
    } finally {
      this.#request?.destroy();
    }
  }
}

function notePorts(execution: Execution, ports: number[]): void {
  execution.ports = [...new Set(ports)].sort((a, b) => a - b);
  if (ports.length > 0) execution.lastOpenPorts = execution.ports;
}

function isInTree({ owner }: Listener, { plan }: Execution): boolean {
  return owner?.marks.includes(plan.mark) ?? false;
}

function isPublished({ port, socket }: Listener, { published }: Execution): boolean {
  return published.get(port) === socket;
}

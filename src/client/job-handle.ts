import type { OperationName, Params } from "../protocol/operations.js";
import type { JobRecord, JobResult } from "../protocol/results.js";
import { bytesOf, iterateItems } from "./items.js";
import type { CallContext, Link } from "./link.js";

export type JobParams<Name extends OperationName> = Omit<Params<Name>, "jobId">;

/** One job by its id, or a service's latest by its name. The handle holds no state, so any connection in the job's scope can make one. */
export class JobHandle {
  readonly jobId: string;
  readonly #link: Link;

  constructor(link: Link, jobId: string) {
    this.#link = link;
    this.jobId = jobId;
  }

  /** Waits for the end, a prompt or a condition, and gives the output that this reader has not had. */
  poll(params?: JobParams<"poll">, context?: CallContext): Promise<JobResult> {
    return this.#act("poll", params, context);
  }

  /** Any lines of the output: by default the last 200. */
  log(params?: JobParams<"log">, context?: CallContext): Promise<JobResult> {
    return this.#act("log", params, context);
  }

  search(params: JobParams<"search">, context?: CallContext): Promise<JobResult> {
    return this.#act("search", params, context);
  }

  screen(params?: JobParams<"screen">, context?: CallContext): Promise<JobResult> {
    return this.#act("screen", params, context);
  }

  /** Sends exactly `data`, and gives the response. */
  write(params: JobParams<"write">, context?: CallContext): Promise<JobResult> {
    return this.#act("write", params, context);
  }

  /** Sends `data` and Enter, and gives the response. */
  submit(params?: JobParams<"submit">, context?: CallContext): Promise<JobResult> {
    return this.#act("submit", params, context);
  }

  sendKeys(params: JobParams<"send-keys">, context?: CallContext): Promise<JobResult> {
    return this.#act("send-keys", params, context);
  }

  paste(params: JobParams<"paste">, context?: CallContext): Promise<JobResult> {
    return this.#act("paste", params, context);
  }

  resize(params: JobParams<"resize">, context?: CallContext): Promise<JobResult> {
    return this.#act("resize", params, context);
  }

  /** Ends every process of the job, and gives the outcome. */
  kill(params?: JobParams<"kill">, context?: CallContext): Promise<JobResult> {
    return this.#act("kill", params, context);
  }

  /** Stops it, starts it again as a new job, and waits as its first start did. A handle by name goes on to that job. */
  restart(params?: JobParams<"restart">, context?: CallContext): Promise<JobResult> {
    return this.#act("restart", params, context);
  }

  /** Kills the job if need be, and deletes its record and log. */
  remove(params?: JobParams<"remove">, context?: CallContext): Promise<JobResult> {
    return this.#act("remove", params, context);
  }

  record(context?: CallContext): Promise<JobRecord> {
    return this.#link.call("show", { jobId: this.jobId }, context);
  }

  /** The exact, unredacted bytes from now until the job ends. As with a pipe, a slow loop makes the job wait. */
  stream(context?: CallContext): AsyncIterable<Buffer> {
    return iterateItems(
      (signal, onItem) => this.#link.call("stream", { jobId: this.jobId }, { ...context, signal }, onItem),
      bytesOf,
      context?.signal,
    );
  }

  #act<Name extends OperationName>(name: Name, params?: JobParams<Name>, context?: CallContext): Promise<JobResult> {
    // An id that is missing must not turn a poll of this job into a poll of any.
    const withId = { ...params, jobId: String(this.jobId) } as unknown as Params<Name>;
    return this.#link.call(name, withId, context) as Promise<JobResult>;
  }
}

import type { Params } from "../protocol/operations.js";
import type { JobResult, ListResult, StackResult, Task } from "../protocol/results.js";
import { taskOf } from "../protocol/text.js";
import { EventFeed } from "./event-feed.js";
import { JobHandle } from "./job-handle.js";
import type { CallContext, Link } from "./link.js";
import type { StackParams } from "./stack.js";

export type ExecParams = Params<"exec">;

/** The jobs of one scope. */
export class Client implements AsyncDisposable {
  readonly events: EventFeed;
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
    this.events = new EventFeed(link);
  }

  /** Runs a command, and waits for its end or a prompt. A command that fails is a result, not an error. */
  exec(params: ExecParams, context?: CallContext): Promise<JobResult> {
    return this.#link.call("exec", params, context);
  }

  job(jobId: string): JobHandle {
    return new JobHandle(this.#link, jobId);
  }

  /** The jobs that run or have leftovers, and the latest ended ones. */
  list(params: Record<string, never> = {}, context?: CallContext): Promise<ListResult> {
    return this.#link.call("list", params, context);
  }

  /** The next of this reader's jobs to end. If none does, it lists those that still run. With `jobIds`, all of those. */
  poll(params: Pick<Params<"poll">, "jobIds" | "waitMs"> = {}, context?: CallContext): Promise<JobResult | ListResult> {
    return this.#link.call("poll", params, context);
  }

  /** Starts the services of the project's `hawser.yaml` or `Procfile`, and waits until they are ready. */
  async up(params: StackParams = {}, context?: CallContext): Promise<StackResult> {
    return (await import("./stack.js")).driveStack("up", this.#link, params, context);
  }

  /** Stops them, the last first. */
  async down(params: StackParams = {}, context?: CallContext): Promise<StackResult> {
    return (await import("./stack.js")).driveStack("down", this.#link, params, context);
  }

  /** Ends all that runs in the scope. */
  killAll(params: Params<"kill-all"> = {}, context?: CallContext): Promise<ListResult> {
    return this.#link.call("kill-all", params, context);
  }

  async task(jobId: string, context?: CallContext): Promise<Task> {
    return taskOf(await this.job(jobId).record(context));
  }

  /** Jobs that were handed back go on. */
  close(): Promise<void> {
    return this.#link.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

// Jobs on other computers. The near keeper records each job and relays its calls to the far keeper, which runs it.
// `intent.ts` records a launch, `launch.ts` sends it, `forward.ts` relays later calls, and `reconcile.ts` follows a job
// that no call is watching. All of them go through `ask.ts` and a `Channel`. `serve.ts` is the far side.
import type { Job } from "../jobs/job.js";
import type { AwaitedLaunch, Call, LaunchParams, RemoteRunner, Started } from "../operations/call.js";
import type { Session } from "../operations/session.js";
import type { OperationName, Params, Result } from "../protocol/operations.js";
import type { ListResult } from "../protocol/results.js";
import type { Computers } from "./computers.js";
import { forward, listWithComputers } from "./forward.js";
import { recordLaunch } from "./intent.js";
import { sendLaunch } from "./launch.js";
import { reach } from "./reach.js";
import { transportCallerOf } from "./relay.js";

export class ComputerRunner implements RemoteRunner {
  readonly #computers: Computers;

  constructor(computers: Computers) {
    this.#computers = computers;
  }

  start(params: LaunchParams, call: Call): Promise<Started> {
    return recordLaunch(this.#computers, params, call);
  }

  awaitLaunch(started: Started, params: LaunchParams, call: Call): Promise<AwaitedLaunch | undefined> {
    return sendLaunch(this.#computers, started, params, call);
  }

  perform(name: OperationName, job: Job, params: object, call: Call, locally: () => unknown): Promise<unknown> {
    return forward(name, params, this.#computers.executionOf(job), call, locally);
  }

  list(call: Call, all: boolean, locally: () => ListResult): Promise<ListResult> {
    return listWithComputers(this.#computers, call, all, locally);
  }

  reach(params: Params<"reach">, call: Call): Promise<Result<"reach">> {
    return reach(this.#computers, params, call);
  }

  /** Takes over an earlier keeper's job. It can be followed once a caller has supplied its environment. */
  adopt(job: Job): void {
    job.apply({ type: "handed-back" });
    this.#computers.follow(this.#computers.executionOf(job));
  }

  /** Lets a new connection supply the environment that adopted jobs wait for. */
  async connected(session: Session): Promise<void> {
    const caller = this.#computers.wantsCaller && (await transportCallerOf(session).catch(() => undefined));
    if (caller) this.#computers.offerCaller(caller, session.opening.scope);
  }
}

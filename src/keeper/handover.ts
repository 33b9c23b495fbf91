// Replaces a keeper by another, on request or for an upgrade, while its jobs run on.
import type { Holder } from "../process/backend.js";
import { HawserError } from "../protocol/errors.js";
import { keeperProgram } from "../protocol/package.js";
import type { Peer } from "../protocol/peer.js";
import { type Departure, refuseIfAny, retired } from "./departure.js";
import { Installation } from "./installation.js";
import type { Survival } from "./survival.js";

interface Parts {
  stateDir: string;
  departure: Departure;
  holder: Holder | undefined;
  survival: Survival | undefined;
}

export class Handover {
  readonly installation = new Installation();
  readonly #parts: Parts;
  #underway: Promise<never> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get isPossible(): boolean {
    return this.#parts.holder?.pid !== undefined;
  }

  /** Resolves once no handover is under way. If one succeeds it never does, and the next keeper gets the call. */
  async settled(): Promise<void> {
    await this.#underway?.catch(() => {});
  }

  async restart(program = keeperProgram()): Promise<void> {
    const { departure } = this.#parts;
    departure.refuseIfLeaving();
    if (this.isPossible) return this.#to(program);
    const why = "This keeper has no holder, so a restart would end";
    refuseIfAny(departure.dependents(), `${why} these jobs. Wait for them, or kill them:`);
    if (!departure.isIdle) throw new HawserError("keeper_busy", `${why} its named shells. Use hawser keeper stop.`);
    await departure.leave("its keeper was restarted");
  }

  /** Has a client's keeper take over. If that one is not fit to, the client is served when it comes again. */
  upgrade(client: Peer, theirs: string[] = []): void {
    const { installation } = this;
    const program = [theirs, keeperProgram()].find((it) => installation.isCandidate(it));
    const isRunning = !installation.changed && program?.join() === keeperProgram().join();
    if (!program || isRunning || !this.isPossible) return;
    this.#to(program).catch(() => client.close());
    throw retired();
  }

  /** It never resolves, since the keeper exits. It rejects if the keeper stays. */
  #to(program: string[]): Promise<never> {
    const { stateDir, departure, survival } = this.#parts;
    const holdAll = (): void => {
      departure.refuseIfLeaving();
      const unheld = departure.dependents().filter((job) => job.execution && !survival?.hold(job));
      refuseIfAny(unheld, "These jobs could not be handed to the holder, so a restart would end them:");
      const unread = departure.dependents().filter(({ execution }) => execution?.input.isOnlyInMemory);
      refuseIfAny(unread, "These jobs have yet to read input that a restart would lose. Try again once they have:");
    };
    this.#underway ??= this.installation
      .verify(program, stateDir, holdAll)
      .then(() => departure.leaveTo(program))
      .finally(() => {
        this.#underway = undefined;
      });
    return this.#underway;
  }
}

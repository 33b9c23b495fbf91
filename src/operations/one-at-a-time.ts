/** Work on one key or name takes its turn, so that each piece sees what the one before it started. */
export class OneAtATime {
  readonly #underway = new Map<string, Promise<unknown>>();

  async run<Result>(slot: string, work: () => Promise<Result>): Promise<Result> {
    while (this.#underway.has(slot)) await this.#underway.get(slot);
    const working = work();
    const done = (): boolean => this.#underway.delete(slot);
    this.#underway.set(slot, working.then(done, done));
    return working;
  }
}

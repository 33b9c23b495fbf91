import { isAbsolute } from "node:path";
import { createLink } from "../client/create-link.js";
import { dial, dialOrStart } from "../client/dial.js";
import type { Link } from "../client/link.js";
import { type Location, locate } from "../client/locate.js";
import { HawserError } from "../protocol/errors.js";

/** A connection for each scope. They last only while some request does, so that an unwatched keeper can leave. */
export class KeeperLinks {
  readonly #location: Location;
  readonly #links = new Map<string, Link>();
  #users = 0;

  constructor(location: Location) {
    this.#location = location;
  }

  async use<Result>(scope: string, work: (link: Link) => Promise<Result>): Promise<Result> {
    // A restart in a sandbox must come from the same project as the first start.
    const root = isAbsolute(scope) ? scope : undefined;
    const link = this.#links.get(scope) ?? createLink({ ...this.#location, scope, root }, "cli", {}, dialRunning);
    this.#links.set(scope, link);
    this.#users++;
    try {
      return await work(link);
    } finally {
      if (--this.#users === 0) this.#closeAll();
    }
  }

  async startKeeper(): Promise<void> {
    (await dialOrStart(locate(this.#location).stateDir)).destroy();
  }

  #closeAll(): void {
    for (const link of this.#links.values()) void link.close();
    this.#links.clear();
  }
}

/** An open page must not undo `hawser keeper stop`. */
const dialRunning: typeof dialOrStart = async (stateDir) =>
  (await dial(stateDir)) ?? Promise.reject(new HawserError("keeper_unavailable", "No keeper is running."));

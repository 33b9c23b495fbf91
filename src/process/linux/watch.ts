import { setImmediate } from "node:timers";
import koffi from "koffi";

/** A poll handle closes when it is collected. */
const open = new Set<Watch>();

/** Calls back in each turn of the event loop in which a descriptor is ready. Close it before the descriptor. */
export class Watch {
  readonly #handle: ReturnType<typeof koffi.node.poll>;
  readonly #events: { readable: boolean; writable: boolean };
  readonly #ready: () => void;
  #active = true;
  #scheduled = false;

  constructor(fd: number, event: "readable" | "writable", ready: () => void) {
    this.#events = { readable: event === "readable", writable: event === "writable" };
    this.#ready = ready;
    this.#handle = koffi.node.poll(fd, this.#events, this.#schedule);
    open.add(this);
  }

  // koffi calls from outside Node's callback scope, where promises would not run and exceptions would be lost.
  // An immediate has that scope, and runs in the same turn.
  readonly #schedule = (): void => {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(this.#run);
  };

  readonly #run = (): void => {
    this.#scheduled = false;
    if (this.#active) this.#ready();
  };

  setActive(active: boolean): void {
    if (active === this.#active) return;
    this.#active = active;
    if (active) this.#handle.start(this.#events, this.#schedule);
    else this.#handle.stop();
  }

  unref(): this {
    this.#handle.unref();
    return this;
  }

  close(): void {
    this.#active = false;
    this.#handle.close();
    open.delete(this);
  }
}

import { closeSync, fstatSync, readSync, writeSync } from "node:fs";
import { deserialize, serialize } from "node:v8";
import type { Holder } from "./backend.js";

/** Values that outlive a keeper in its holder's memory, and never reach a disk. With no holder they are not kept. */
export class HeldValues<Value> {
  readonly #holder: Holder | undefined;
  readonly #prefix: string;

  /** `kind` sets these values apart from all else that is held. */
  constructor(holder: Holder | undefined, kind: string) {
    this.#holder = holder;
    this.#prefix = `${kind}:`;
  }

  /** Replaces the value of that name, all at once. It takes whatever `structuredClone` does. */
  keep(name: string, value: Value): void {
    const holder = this.#holder;
    if (holder?.pid === undefined) return;
    let fd: number | undefined;
    try {
      fd = holder.memoryFile();
      writeWhole(fd, serialize(value), 0);
      holder.hold(this.#prefix + name, fd);
    } catch {
      // Out of descriptors or memory. To have no value is better than to have an old one.
      this.forget(name);
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }

  forget(name: string): void {
    this.#holder?.drop(this.#prefix + name);
  }

  /** What the last keeper kept, by name. It stays kept. Call it while the keeper starts. */
  recover(): Map<string, Value> {
    const values = new Map<string, Value>();
    for (const held of this.#holder?.inherited(this.#prefix) ?? []) {
      const fd = this.#holder?.take(held) as number;
      values.set(held.slice(this.#prefix.length), deserialize(readWhole(fd)));
      closeSync(fd);
    }
    return values;
  }
}

/** By position, since keepers and their holder share a descriptor's own. */
export function readWhole(fd: number): Buffer {
  const bytes = Buffer.allocUnsafe(fstatSync(fd).size);
  return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, 0));
}

export function writeWhole(fd: number, bytes: Buffer, position: number): void {
  if (writeSync(fd, bytes, 0, bytes.length, position) < bytes.length) throw new Error("A file in memory is full.");
}

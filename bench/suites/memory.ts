// The keeper's resident memory under terminal floods, and once they have ended.
import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { type Row, within } from "../measure.js";
import { type HeavyWork, heavyWork } from "../support/heavy-work.js";
import { MB } from "../support/inputs.js";
import { echo, World } from "../support/world.js";

export const needs = ["Linux"];

/** A keeper gives memory back once it has been idle for a while. */
const SETTLE_MS = 25_000;
/** The emulator's code and the compiler's work on it stay. */
const KEPT_MB = 15;

function megabytes(pid: number, field: "VmRSS" | "VmHWM"): number {
  const kibibytes = new RegExp(`^${field}:\\s*(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  return (Number(kibibytes) * 1024) / MB;
}

export default async function* (): AsyncIterable<Row> {
  const worlds: { name: string; world: World; pid: number; idle: number }[] = [];
  try {
    for (const name of Object.keys(heavyWork).filter((name) => /^a (terminal flood|picture$)/.test(name))) {
      const world = new World();
      const hawser = await world.connect();
      await echo(hawser)();
      const pid = await world.keeperPid();
      const idle = megabytes(pid, "VmRSS");
      worlds.push({ name, world, pid, idle });
      const work = await (heavyWork[name] as HeavyWork)({ hawser, dir: world.dir, stateDir: world.stateDir });
      await work();
      const peak = megabytes(pid, "VmHWM") - idle;
      if (name.includes("flood")) yield within(`Keeper's memory over idle, at its peak, under ${name}`, peak, 60, "MB");
    }
    await delay(SETTLE_MS);
    for (const { name, pid, idle } of worlds) {
      yield within(`Keeper's memory over idle, 25 s after ${name}`, megabytes(pid, "VmRSS") - idle, KEPT_MB, "MB");
    }
  } finally {
    for (const { world } of worlds) await world[Symbol.asyncDispose]();
  }
}

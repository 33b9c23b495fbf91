// What one caller's heavy work costs another.
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { compare, medians, type Row, time } from "../measure.js";
import { heavyWork } from "../support/heavy-work.js";
import { echo, World } from "../support/world.js";

export const needs = ["Linux"];

const IDLE_ROUNDS = 300;
/** It is measured for at least this long, and until the heavy work has been done once. */
const BUSY_MS = 2000;

async function beside(name: string): Promise<Row> {
  await using world = new World();
  const hi = echo(await world.connect("neighbour"));
  const caller = fork(join(import.meta.dirname, "../support/heavy-caller.ts"), [name, world.dir, world.stateDir]);
  const exited = once(caller, "exit");
  const failed = exited.then(() => Promise.reject(new Error(`The caller of ${name} ended.`)));
  const heard = (): Promise<unknown> => Promise.race([once(caller, "message"), failed]);
  try {
    await heard();
    const { idle } = await medians({ idle: hi }, IDLE_ROUNDS);
    let isDone = false;
    const round = heard().finally(() => (isDone = true));
    round.catch(() => {});
    caller.send("begin");
    const times: number[] = [];
    for (const end = performance.now() + BUSY_MS; !isDone || performance.now() < end; ) times.push(await time(hi));
    await round;
    const slow = times.sort((a, b) => a - b)[Math.ceil(0.99 * times.length) - 1] as number;
    return compare(`\`echo hi\` beside ${name}, 99th percentile`, slow, ["its idle median", idle], 10);
  } finally {
    // It finishes its round, since a call that is cut short could start another keeper.
    if (caller.connected) caller.disconnect();
    await exited;
  }
}

export default async function* (): AsyncIterable<Row> {
  for (const name of Object.keys(heavyWork)) yield await beside(name);
}

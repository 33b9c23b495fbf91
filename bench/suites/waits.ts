import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import type { Hawser } from "../../dist/index.js";
import { compare, formatMs, medians, type Row, time, within } from "../measure.js";
import { startTmux, type Tmux } from "../support/tmux.js";
import { World } from "../support/world.js";

export const needs = ["tmux", "python3"];

/** Long enough for a caller to have begun its wait. */
const SETTLE_MS = 20;

/** Each prompt is the time at which it was printed. */
const PROMPTS = {
  "`read -p`": 'read -p "$EPOCHREALTIME> "',
  "`read -p` after a silence": 'sleep 0.7; read -p "$EPOCHREALTIME> "',
  "Python's `input`": `python3 -c 'import time; input(f"{time.time()}> ")'`,
  "Node's `readline`": `node -e 'readline.createInterface(process.stdin, process.stdout).question(Date.now() / 1e3 + "> ", () => {})'`,
};

/** Each prints what looks like a prompt, and reads nothing. */
const LOOKALIKES = [
  "printf 'Continue? [y/N] '; sleep 1",
  "printf '$ '; timeout 0.3 sh -c 'while :; do :; done'; true",
  "printf 'Password: '; sleep 1 | cat",
  `python3 -c 'import time; print(">>> ", end="", flush=True); time.sleep(1)'`,
  `node -e 'process.stdout.write("> "); setTimeout(() => {}, 1000)'`,
];

/** From the death of a process until someone who was waiting knows of it. */
async function timeToLearn(pid: number, waiting: Promise<unknown>): Promise<number> {
  await delay(SETTLE_MS);
  return time(() => process.kill(pid, "SIGKILL") && waiting);
}

function ourExit(hawser: Hawser): () => Promise<number> {
  return async () => {
    const { jobId, pid } = await hawser.exec({ argv: ["sleep", "60"], background: true });
    const polled = hawser.job(jobId).poll();
    return timeToLearn(
      pid as number,
      polled.then(({ signal }) => assert.equal(signal, "SIGKILL")),
    );
  };
}

/** The quickest way that tmux has: a hook that wakes a client which is already waiting. */
async function theirExit(tmux: Tmux): Promise<() => Promise<number>> {
  await tmux.run("set-hook", "-g", "session-closed", "wait-for -S closed");
  return async () => {
    const pid = await tmux.run("new-session", "-dP", "-F", "#{pane_pid}", "sleep", "60");
    return timeToLearn(Number(pid), tmux.run("wait-for", "closed"));
  };
}

function noticing(hawser: Hawser, command: string): () => Promise<number> {
  return async () => {
    const { jobId, output = "", waitingForInput } = await hawser.exec({ command, pty: true, waitMs: 10_000 });
    const ms = Date.now() - 1000 * Number.parseFloat(output);
    assert(waitingForInput && Number.isFinite(ms), `No prompt was noticed in ${command}: ${output}`);
    await hawser.job(jobId).kill({ signal: "SIGKILL" });
    return ms;
  };
}

async function falseAlarms(hawser: Hawser): Promise<number> {
  const results = await Promise.all(LOOKALIKES.map((command) => hawser.exec({ command, pty: true })));
  return results.filter(({ waitingForInput }) => waitingForInput).length;
}

export default async function* (): AsyncIterable<Row> {
  await using world = new World();
  await using portableWorld = new World("portable");
  await using tmux = await startTmux(world.dir);
  const [hawser, portable] = [await world.connect(), await portableWorld.connect()];

  const exits = await medians({ tuned: ourExit(hawser), tmux: await theirExit(tmux), portable: ourExit(portable) }, 50);
  yield compare("From exit to the waiting caller", exits.tuned, ["tmux", exits.tmux]);
  yield compare("From exit to the waiting caller, portable back end", exits.portable, ["tmux", exits.tmux]);

  for (const [name, command] of Object.entries(PROMPTS)) {
    const { ms } = await medians({ ms: noticing(hawser, command) }, 5, 0);
    const guessed = formatMs(await noticing(portable, command)());
    yield within(`Noticing a prompt: ${name}`, ms, 50, "ms", `portable back end: ${guessed}`);
  }
  const beside = `portable back end: ${await falseAlarms(portable)}`;
  yield within(`False alarms in ${LOOKALIKES.length} lookalikes`, await falseAlarms(hawser), 0, "alarms", beside);
}

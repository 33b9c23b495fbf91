import assert from "node:assert/strict";
import { spawn } from "@lydell/node-pty";
import type { Hawser } from "../../dist/index.js";
import { compare, medians, type Row } from "../measure.js";
import { buildLog, LAST_LINE, MB, writeInput } from "../support/inputs.js";
import { throughLibrary } from "../support/keeping.js";
import { startTmux, type Tmux } from "../support/tmux.js";
import { World } from "../support/world.js";

export const needs = ["tmux", "python3"];

const SIZE = { cols: 120, rows: 40 };

/** Sends a line, and resolves once the answer and the next prompt are there. */
type Ask = (line: string, answer: string) => Promise<unknown>;

function roundTrip(ask: Ask): () => Promise<unknown> {
  let count = 1000;
  return () => ask(`${++count} * 7`, String(count * 7));
}

async function ourRepl(hawser: Hawser): Promise<Ask> {
  const job = hawser.job((await hawser.exec({ argv: ["python3", "-q"], pty: true })).jobId);
  return async (data, answer) => {
    const { output, waitingForInput } = await job.submit({ data });
    assert(waitingForInput && output?.includes(`${answer}\n>>>`), output);
  };
}

async function tmuxRepl(tmux: Tmux): Promise<Ask> {
  const until = async (text: string): Promise<void> => {
    while (!(await tmux.run("capture-pane", "-p")).includes(text));
  };
  await tmux.run("new-session", "-d", "-x", `${SIZE.cols}`, "-y", `${SIZE.rows}`, "python3", "-q");
  await until(">>>");
  return (line, answer) => tmux.run("send-keys", line, "Enter").then(() => until(`${answer}\n>>>`));
}

/** A bare terminal, which keeps only the end of its output. */
function barePty(program: string, args: string[]) {
  const terminal = spawn(program, args, SIZE);
  let tail = "";
  let check = (): void => {};
  terminal.onData((text) => {
    tail = (tail + text.slice(-200)).slice(-200);
    check();
  });
  return {
    write: (text: string) => terminal.write(text),
    until: (pattern: RegExp) => new Promise<void>((resolve) => (check = () => void (pattern.test(tail) && resolve()))),
    [Symbol.dispose]: () => terminal.kill("SIGKILL"),
  };
}

async function* repl(hawser: Hawser, portable: Hawser, dir: string): AsyncIterable<Row> {
  await using tmux = await startTmux(dir);
  using python = barePty("python3", ["-q"]);
  await python.until(/>>> /);
  const sides = {
    tuned: roundTrip(await ourRepl(hawser)),
    tmux: roundTrip(await tmuxRepl(tmux)),
    pty: roundTrip((line, answer) => {
      python.write(`${line}\r`);
      return python.until(RegExp(`${answer}\r\n.*>>> `));
    }),
  };
  const times = await medians(sides, 200);
  const { guessed } = await medians({ guessed: roundTrip(await ourRepl(portable)) }, 3, 0);
  const work = "A Python REPL round trip";
  const peer: [string, number] = ["tmux `send-keys` and `capture-pane`", times.tmux];
  yield compare(work, times.tuned, peer, 0.25);
  yield compare(work, times.tuned, ["bare node-pty", times.pty]);
  yield compare(`${work}, portable back end`, guessed, peer, 0.5);
}

async function* flood(hawser: Hawser, portable: Hawser, dir: string): AsyncIterable<Row> {
  const file = writeInput(dir, buildLog, 100 * MB);
  const sides = (input: string) => ({
    tuned: throughLibrary(hawser, input, { pty: true }),
    portable: throughLibrary(portable, input, { pty: true }),
    async pty() {
      // node-pty can lose the last output of a program that exits, so this one stays.
      using terminal = barePty("sh", ["-c", 'cat "$0"; read _', input]);
      await terminal.until(RegExp(LAST_LINE));
    },
  });
  await medians(sides(writeInput(dir, buildLog, 5 * MB)), 1, 0);
  const times = await medians(sides(file), 3, 0);
  yield compare("100 MB through a terminal", times.tuned, ["bare node-pty", times.pty], 1.2);
  yield compare("100 MB through a terminal, portable back end", times.portable, ["bare node-pty", times.pty]);
}

export default async function* (): AsyncIterable<Row> {
  await using world = new World();
  await using portableWorld = new World("portable");
  const [hawser, portable] = [await world.connect(), await portableWorld.connect()];
  yield* repl(hawser, portable, world.dir);
  yield* flood(hawser, portable, world.dir);
}

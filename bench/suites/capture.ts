import { strict as assert } from "node:assert";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { spawn } from "@lydell/node-pty";
import { capture } from "../../dist/capture/index.js";
import { type Row, race } from "../measure.js";

const WORK = [
  { command: "echo hi", lines: 1, rounds: 100 },
  { command: "seq 1 20000", lines: 20_000, rounds: 30 },
];

function countLines(text: string): number {
  return text.split("\n").length - 1;
}

/** node-pty can lose the end of the output, and such a run is repeated. */
async function barePty(command: string, lines: number): Promise<number> {
  const start = performance.now();
  const pty = spawn("bash", ["--norc", "-c", command], { cols: 80, rows: 24 });
  let output = "";
  pty.onData((data) => {
    output += data;
  });
  await new Promise((resolve) => pty.onExit(resolve));
  return countLines(output) === lines ? performance.now() - start : barePty(command, lines);
}

export default async function* (): AsyncIterable<Row> {
  const stateDir = mkdtempSync(join(tmpdir(), "hawser-bench-"));
  try {
    for (const { command, lines, rounds } of WORK) {
      yield await race({
        work: `Capture of \`${command}\``,
        hawser: async () => assert.equal(countLines((await capture({ command }, { stateDir })).transcript), lines),
        peer: () => barePty(command, lines),
        peerName: "node-pty",
        atMost: 5,
        rounds,
      });
    }
  } finally {
    rmSync(stateDir, { recursive: true });
  }
}

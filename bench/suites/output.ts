import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Hawser, JobHandle } from "../../dist/index.js";
import { compare, medians, type Row, race, within } from "../measure.js";
import { assertReadToTheEnd, buildLog, CAT, LAST_LINE, MB, throughCat, writeInput } from "../support/inputs.js";
import { throughLibrary } from "../support/keeping.js";
import { outputOf } from "../support/programs.js";
import { CLI, echo, World } from "../support/world.js";

export const needs = ["Linux", "grep", "sha1sum"];

async function* throughput(file: string): AsyncIterable<Row> {
  await using world = new World();
  await using portableWorld = new World("portable");
  const hawser = await world.connect();
  const portable = throughLibrary(await portableWorld.connect(), file);
  const times = await medians({ tuned: throughLibrary(hawser, file), cat: throughCat(file), portable }, 7, 1);

  const { jobId } = await hawser.exec({ argv: ["cat", file] });
  const stored = ["sh", "-c", '"$@" | sha1sum', "sh", process.execPath, CLI, "log", "--raw", jobId];
  const digest = createHash("sha1").update(readFileSync(file)).digest("hex");
  assert((await outputOf(stored, { env: world.env })).startsWith(digest), "The log differs from what was printed.");

  yield compare("100 MB of build log, all kept", times.tuned, [CAT, times.cat], 2.5);
  yield compare("100 MB of build log, portable back end", times.portable, [CAT, times.cat]);
}

async function memory(file: string, backend?: "portable"): Promise<Row> {
  await using world = new World(backend);
  const hawser = await world.connect();
  await echo(hawser)();
  const status = `/proc/${await world.keeperPid()}/status`;
  const megabytes = (field: RegExp): number => (Number(field.exec(readFileSync(status, "utf8"))?.[1]) * 1024) / MB;
  const idle = megabytes(/VmRSS:\s*(\d+)/);
  assertReadToTheEnd(await hawser.exec({ argv: ["cat", ...Array(10).fill(file)] }));
  const work = `Keeper's peak memory over idle, for 1 GB of output${backend ? ", portable back end" : ""}`;
  return within(work, megabytes(/VmHWM:\s*(\d+)/) - idle, 40, "MB", `idle: ${Math.round(idle)} MB`);
}

async function logOf(hawser: Hawser, file: string): Promise<{ job: JobHandle; lines: number }> {
  const { jobId, totalLines = 0 } = await hawser.exec({ argv: ["cat", file] });
  return { job: hawser.job(jobId), lines: totalLines };
}

/** Each page is at another place, so that no cache of the last one helps. */
function paging({ job, lines }: { job: JobHandle; lines: number }): () => Promise<void> {
  let page = 0;
  return async () => {
    const offset = 1 + ((++page * 104_729) % (lines - 100));
    const { output = "" } = await job.log({ offset, limit: 100 });
    assert.equal(output.match(/\n/g)?.length, 100);
  };
}

async function* reading(): AsyncIterable<Row> {
  await using world = new World();
  const hawser = await world.connect();
  const file = writeInput(world.dir, buildLog, 200 * MB);
  const large = await logOf(hawser, file);
  const small = await logOf(hawser, writeInput(world.dir, buildLog, MB / 20));
  const work = "A page of a 200 MB log";
  yield race({ work, hawser: paging(large), peer: paging(small), peerName: "of a 50 kB log", atMost: 2, rounds: 200 });

  // Each has one match, in the last line, so that both sides read everything.
  const patterns = {
    "a phrase": LAST_LINE,
    "a pattern": "(error|fatal|last) [a-z]+$",
    "a pattern in any case": "(?i)error|last",
    "a pattern with no literal": "^[a-z ]+$",
  };
  for (const [name, pattern] of Object.entries(patterns)) {
    const grep = ["grep", pattern.startsWith("(?i)") ? "-niE" : "-nE", pattern.replace("(?i)", ""), file];
    yield race({
      work: `A search of a 200 MB log for ${name}`,
      hawser: async () =>
        assert.deepEqual((await large.job.search({ pattern })).matches, [{ line: large.lines, text: LAST_LINE }]),
      peer: async () => assert.equal(await outputOf(grep), `${large.lines}:${LAST_LINE}\n`),
      peerName: "`grep -n`",
      atMost: 3,
      rounds: 3,
    });
  }
}

export default async function* (): AsyncIterable<Row> {
  await using world = new World();
  const file = writeInput(world.dir, buildLog, 100 * MB);
  yield* throughput(file);
  yield memory(file);
  yield memory(file, "portable");
  yield* reading();
}

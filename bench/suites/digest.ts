import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Hawser } from "../../dist/index.js";
import { compare, medians, type Row, within } from "../measure.js";
import { FAILING_RUNS } from "../support/failing-runs.js";
import { buildLog, MB, writeInput } from "../support/inputs.js";
import { outputOf } from "../support/programs.js";
import { World } from "../support/world.js";

export const needs = ["gcc", "python3", "grep", "tail"];

const ENDS = "start and end";
const TAIL = "`tail -n 200`";
const FAILURE = "src/store/unit_7.cc:41:9: error: no member named 'expiry'";

type Way = "digest" | "ends" | "tail";

async function* quality(world: World, hawser: Hawser): AsyncIterable<Row> {
  const kept = { digest: 0, ends: 0, tail: 0 };
  const bytes = { ...kept };
  for (const { name, files, command, facts } of FAILING_RUNS) {
    const workdir = join(world.dir, name);
    mkdirSync(workdir);
    for (const [file, text] of Object.entries(files)) writeFileSync(join(workdir, file), text);
    await hawser.exec({ command: `{ ${command}; } > output 2>&1`, workdir });
    const whole = await outputOf(["cat", "output"], { cwd: workdir });
    for (const fact of facts) assert(whole.includes(fact), `${name} did not print ${fact}: ${whole.slice(-500)}`);

    const answers = {
      digest: await hawser.exec({ command: "cat output", workdir, view: "digest" }),
      ends: await hawser.exec({ command: "cat output", workdir, view: "ends" }),
      tail: { output: await outputOf(["tail", "-n", "200", "output"], { cwd: workdir }) },
    };
    assert(answers.ends.omitted, `The output of ${name} fits the budget.`);
    for (const way of Object.keys(answers) as Way[]) {
      const { output = "" } = answers[way];
      kept[way] += facts.filter((fact) => output.includes(fact)).length;
      bytes[way] += Buffer.byteLength(output) / FAILING_RUNS.length;
    }
  }

  const total = FAILING_RUNS.flatMap(({ facts }) => facts).length;
  yield {
    work: `Facts kept from ${FAILING_RUNS.length} failing runs, by the digest`,
    hawser: `${kept.digest} of ${total}`,
    peer: `${ENDS}: ${kept.ends}; ${TAIL}: ${kept.tail}`,
    result: `${Math.round((100 * kept.digest) / total)}%`,
    target: "≥ 95%",
    met: kept.digest >= 0.95 * total,
  };
  const beside = `${ENDS}: ${Math.round(bytes.ends)}; ${TAIL}: ${Math.round(bytes.tail)}`;
  yield within("Mean size of those digests", Math.round(bytes.digest), 4096, "bytes", beside);
}

async function* speed(world: World, hawser: Hawser): AsyncIterable<Row> {
  const half = writeInput(world.dir, buildLog, 100 * MB);
  const file = join(world.dir, "large.log");
  await outputOf(["sh", "-c", '{ cat "$0"; echo "$1"; cat "$0"; } > "$2"', half, FAILURE, file]);
  // A repeated key answers from the start of the stored log, so that storing it is not timed.
  const launch = { argv: ["cat", file], key: "large" };
  await hawser.exec(launch);
  const times = await medians(
    {
      digest: async () => assert((await hawser.exec({ ...launch, view: "digest" })).output?.includes(FAILURE)),
      ends: () => hawser.exec({ ...launch, view: "ends" }),
      tail: () => outputOf(["tail", "-n", "200", file]),
      grep: async () => assert((await outputOf(["grep", "-n", "error", file])).includes(FAILURE)),
    },
    5,
  );
  yield compare("A digest of a 200 MB log, with its one error", times.digest, ["`grep -n`", times.grep], 3);
  yield compare("The start and end of that log, without the error", times.ends, [TAIL, times.tail]);
}

export default async function* (): AsyncIterable<Row> {
  await using world = new World();
  const hawser = await world.connect();
  yield* quality(world, hawser);
  yield* speed(world, hawser);
}

import assert from "node:assert/strict";
import { compare, medians, type Row, race, time } from "../measure.js";
import { outputOf } from "../support/programs.js";
import { World } from "../support/world.js";

const NODE = "`node -e 0`";

export default async function* (): AsyncIterable<Row> {
  await using world = new World();
  const printing =
    (expected: RegExp, ...args: string[]) =>
    async (): Promise<void> =>
      assert.match(await world.cli(args), expected);
  const node = (): Promise<string> => outputOf([process.execPath, "-e", "0"]);
  const exec = printing(/^hi\n/, "exec", "echo hi");
  const run = printing(/^hi\n$/, "run", "--", "echo", "hi");

  const times = await medians({ exec, run, list: printing(/echo hi/, "list"), node }, 30, 3);
  for (const name of ["exec", "run", "list"] as const) {
    yield compare(`\`hawser ${name}\`, keeper running`, times[name], [NODE, times.node], 1.5);
  }
  yield race({
    work: "`hawser exec`, starting the keeper",
    hawser: () => world.stopKeeper().then(() => time(exec)),
    peer: node,
    peerName: NODE,
    rounds: 7,
    warmUps: 1,
  });
}

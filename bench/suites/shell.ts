import assert from "node:assert/strict";
import { join } from "node:path";
import { claude } from "../../dist/setup/hosts/claude.js";
import { compare, medians, type Row } from "../measure.js";
import { outputOf } from "../support/programs.js";
import { World } from "../support/world.js";

export default async function* (): AsyncIterable<Row> {
  await using world = new World();
  const env = { PATH: process.env.PATH, HOME: world.dir, HAWSER_HOME: world.stateDir };
  await world.cli(["setup", "claude"], { env });
  const probe = claude.shell?.probe(join(world.dir, ".claude/hawser/shell"), "echo hi");
  assert(probe);
  const echo = (more: object) => async (): Promise<void> =>
    assert.equal(await outputOf(probe.argv, { cwd: world.dir, env: { ...env, ...probe.env, ...more } }), "hi\n");
  const node = (): Promise<string> => outputOf([process.execPath, "-e", "0"], { env });

  const times = await medians({ keeper: echo({}), direct: echo({ SANDBOX_RUNTIME: "1" }), node }, 30, 3);
  yield compare("`echo hi` through a host's shell, with a keeper", times.keeper, ["`node -e 0`", times.node], 1.5);
  yield compare("`echo hi` through a host's shell, in direct mode", times.direct, ["`node -e 0`", times.node], 2.5);
}

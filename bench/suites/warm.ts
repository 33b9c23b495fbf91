import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect, type Hawser } from "../../dist/index.js";
import { createWarmSession } from "../../dist/warm/index.js";
import { layOutRxjs } from "../../test/warm/project.js";
import { compare, medians, type Row, race, type Side, within } from "../measure.js";
import { CLI, World } from "../support/world.js";

const PEERS = join(import.meta.dirname, "../node_modules/.bin");
const MIB = 2 ** 20;

/** Each edit brings a fault with a new name, which a right answer has to mention. */
const CHECKS = {
  prettier: { args: ["--check", "src"], file: "src/internal/operators/map.ts" },
  eslint: { args: ["lib"], file: "lib/internal/operators/map.js" },
  tsc: { args: [], file: "src/internal/operators/map.ts" },
};

type Tool = keyof typeof CHECKS;
type Output = { stdout: string; stderr: string };

export default async function* (): AsyncIterable<Row> {
  await using world = new World();
  const { dir: cwd, env } = world;
  layOutRxjs(cwd);
  // WARM_TOOLS=eslint,tsc runs a part of the suite.
  const tools = (process.env.WARM_TOOLS?.split(",") ?? Object.keys(CHECKS)) as Tool[];
  const run = (args: string[], input?: string): Output =>
    spawnSync(process.execPath, args, { cwd, env: { ...env, XDG_RUNTIME_DIR: cwd }, input, encoding: "utf8" });

  let edits = 0;
  const afterEdit = (tool: Tool, check: (text: string) => Output | Promise<Output>): Side => {
    const path = join(cwd, CHECKS[tool].file);
    const original = readFileSync(path, "utf8");
    return async () => {
      const name = `missing${++edits}`;
      const text = original.replace(/^( +)(let index = 0;)/m, `$1$2\n$1${name} ();`);
      writeFileSync(path, text);
      const { stdout, stderr } = await check(text);
      writeFileSync(path, original);
      assert.match(stdout + stderr, tool === "prettier" ? new RegExp(`map\\.ts|${name}\\(\\)`) : new RegExp(name));
    };
  };

  for (const tool of tools) {
    await using session = createWarmSession({ handler: tool });
    const command = { args: CHECKS[tool].args, cwd, env };
    const warm = afterEdit(tool, () => session.run(command));
    for (let round = 0; round < 4; round++) await warm();
    const times = await medians({ warm, cold: afterEdit(tool, () => session.runFresh(command)) }, 3, 0);
    const target = tool === "tsc" ? undefined : 0.1;
    yield compare(`Warm ${tool} after a one-file edit of rxjs`, times.warm, ["cold", times.cold], target);
    if (tool !== "tsc") continue;
    const expected = await session.runFresh(command);
    yield await race({
      work: "Warm tsc of rxjs, with no edit",
      hawser: async () => assert.deepEqual(await session.run(command), expected),
      peer: async () => assert.deepEqual(await session.runFresh(command), expected),
      peerName: "cold",
      rounds: 3,
    });
  }

  if (tools.includes("eslint")) {
    await using cold = await world.connect();
    await using warm = await connect({ stateDir: world.stateDir, root: cwd, warm: ["eslint"] });
    const lint = (hawser: Hawser): Side =>
      afterEdit("eslint", async () => {
        const { output } = await hawser.exec({ command: "npm run lint", env: { npm_config_update_notifier: "false" } });
        return { stdout: output, stderr: "" };
      });
    yield await race({
      work: "`npm run lint` through `exec`, warm, after a one-file edit of rxjs",
      hawser: lint(warm),
      peer: lint(cold),
      peerName: "cold",
      atMost: 0.2,
      rounds: 7,
      warmUps: 3,
    });
  }

  // prettierd formats one text at a time, so that is the work compared.
  const rivals = [
    { tool: "eslint", peer: "eslint_d", ours: ["lib"], theirs: ["lib"] },
    { tool: "eslint", peer: "eslint_d", ours: [CHECKS.eslint.file], theirs: [CHECKS.eslint.file] },
    {
      tool: "prettier",
      peer: "prettierd",
      ours: ["--stdin-filepath", CHECKS.prettier.file],
      theirs: [CHECKS.prettier.file],
    },
  ] as const;
  for (const { tool, peer, ours, theirs } of rivals.filter(({ tool }) => tools.includes(tool))) {
    // The short commands differ by less than they vary, so they get more rounds.
    const rounds = ours[0] === "lib" ? 9 : 31;
    try {
      const hawser = afterEdit(tool, (text) => run([CLI, "warm", tool, "--", ...ours], text));
      const times = await medians(
        { hawser, peer: afterEdit(tool, (text) => run([join(PEERS, peer), ...theirs], text)) },
        rounds,
        3,
      );
      yield compare(`\`hawser warm ${tool} -- ${ours.join(" ")}\``, times.hawser, [peer, times.peer]);
    } finally {
      run([join(PEERS, peer), "stop"]);
    }
  }

  if (tools.includes("eslint")) yield await memory(cwd);
}

async function memory(cwd: string): Promise<Row> {
  const limit = 256;
  await using session = createWarmSession({ handler: "eslint", residentLimitBytes: limit * MIB, commandLimit: 1000 });
  let peak = 0;
  for (let count = 0; count < 1000; count++) {
    const { stdout } = await session.run({ args: ["--stdin"], stdin: `missing${count}();`, cwd });
    assert.match(stdout, new RegExp(`missing${count}`));
    const status = readFileSync(`/proc/${session.processId()}/status`, "utf8");
    peak = Math.max(peak, Number(/VmRSS:\s+(\d+)/.exec(status)?.[1]) / 1024);
  }
  return within("A warm eslint's peak memory over 1,000 commands", peak, limit, "MiB");
}

// What the real Claude Code and Codex send their model for the same commands, with Hawser as their shell and without.
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { converse, HOSTS_BIN } from "../../test/hosts/support/conversation.js";
import { hosts } from "../../test/hosts/support/hosts.js";
import { PROJECT } from "../agent/project.js";
import { TASKS } from "../agent/tasks.js";
import { compare, type Row } from "../measure.js";
import { FAILING_RUNS } from "../support/failing-runs.js";
import { CLI, World } from "../support/world.js";

export const needs = ["the agent hosts", "a network namespace", "python3", "gcc", "curl", "script"];

/** Codex shows more of an output to a model that it knows. */
const SUBJECTS = [
  { name: "claude", title: "Claude Code", flags: [] },
  { name: "codex", title: "Codex", flags: ["--model", "gpt-5.5"] },
] as const;

/** The agent tasks, in order, as a model would do each with one call of a plain shell tool. */
const TASK_COMMANDS = [
  "node install.mjs",
  "node --test --test-reporter=tap prices.test.mjs",
  "sh build.sh 0.05",
  "node server.mjs & curl -s --retry 9 --retry-connrefused 127.0.0.1:8123; kill $!; wait; echo exited",
  "python3 -c 'import math; print(math.factorial(20) % 1000003)'",
  String.raw`printf 'shop\n1\ny\n' | script -qec 'python3 wizard.py' /dev/null`,
  "sh build.sh 0.05 & cat VERSION; wait",
  "timeout 1 sh migrate.sh",
];

/** Neither host spells out a code of 0, and the wizard's choice is left to chance. */
const isTellable = ({ source }: RegExp): boolean => !/code 0|as a service/.test(source);

const WORK = [
  ...TASKS.map(({ facts }, index) => ({
    files: PROJECT,
    command: TASK_COMMANDS[index] as string,
    facts: facts.filter(isTellable),
  })),
  ...FAILING_RUNS,
];

const count = (amount: number): string => amount.toLocaleString("en");

function writeAll(directory: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text);
  }
}

async function answers({ name, flags }: (typeof SUBJECTS)[number], withHawser: boolean): Promise<string[]> {
  await using world = new World();
  const env = { HOME: world.dir, SHELL: "/bin/bash", PATH: `${world.dir}:${HOSTS_BIN}:${process.env.PATH}` };
  writeAll(world.dir, hosts[name].files());
  symlinkSync(CLI, join(world.dir, "hawser"));
  if (withHawser) await world.cli(["setup", name], { env });
  const host = converse(name, { dir: world.dir, env, argv: [...hosts[name].argv, ...flags] });
  try {
    await host.started;
    const texts: string[] = [];
    for (const [index, { files, command }] of WORK.entries()) {
      writeAll(join(world.dir, `work-${index}`), files);
      texts.push(await host.shell(`cd ~/work-${index}; ${command}`));
    }
    return texts;
  } finally {
    await host.stop();
  }
}

function factsIn(texts: string[]): boolean[] {
  const holds = (text: string, fact: string | RegExp): boolean =>
    typeof fact === "string" ? text.includes(fact) : fact.test(text);
  return WORK.flatMap(({ facts }, index) => facts.map((fact) => holds(texts[index] ?? "", fact)));
}

export default async function* (): AsyncIterable<Row> {
  for (const subject of SUBJECTS) {
    // Nothing here is timed, so the two can work at once.
    const both = await Promise.all([answers(subject, true), answers(subject, false)]);
    const [ourBytes = 0, theirBytes = 0] = both.map((texts) => Buffer.byteLength(texts.join("")));
    const [ours = [], theirs = []] = both.map(factsIn);
    const lost = theirs.filter((kept, index) => kept && !ours[index]).length;
    const work = `${subject.title}, ${TASKS.length} tasks and ${FAILING_RUNS.length} failing runs`;
    yield compare(`${work}: bytes sent to the model`, ourBytes, ["its own shell", theirBytes], 0.5, count);
    yield {
      work: `${work}: facts kept`,
      hawser: `${ours.filter(Boolean).length} of ${ours.length}`,
      peer: `its own shell: ${theirs.filter(Boolean).length}`,
      result: `${lost} lost`,
      target: "none lost",
      met: lost === 0,
    };
  }
}

// Random edits to sources and configuration, with a fresh process as the judge of each warm answer. For a long run on a
// project of your own, which is edited in place and put back:
//   WARM_PROJECT=/path WARM_SOURCES=src WARM_STEPS=200 WARM_SEED=1 npx vitest run test/warm/differential.test.ts
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { scratch } from "../support/scratch.js";
import { layOutRxjs, TSCONFIG } from "./project.js";
import { chooser, Edits, editSource } from "./random-edits.js";
import { open, toolTest } from "./support.js";

const { WARM_PROJECT, WARM_SOURCES = "src", WARM_STEPS = 10, WARM_SEED = 7 } = process.env;
vi.setConfig({ testTimeout: WARM_PROJECT ? 0 : 600_000 });

/** For each tool: a corner of rxjs, its command lines, and an edit to its configuration. */
const TOOLS = {
  eslint: {
    corner: "lib/internal/scheduler",
    commands: (sources, file) => [[sources], [sources], [sources], [file], ["--fix-dry-run", "-f", "json", file]],
    configure(edits, choose, dir) {
      const name = ["js", "mjs"].map((end) => `eslint.config.${end}`).find((name) => existsSync(join(dir, name)));
      const rules = { [choose(["curly", "eqeqeq", "no-undef", "prefer-const", "no-ternary"])]: choose([0, 1, 2]) };
      const extended = `export default ((...all) => [...all.flat(), ${JSON.stringify({ rules })}])(`;
      edits.make(name, (text) => `${text.replace("export default", extended).replace(/;?\s*$/, "")}\n)\n`);
    },
  },
  prettier: {
    corner: "src/internal/scheduler",
    commands: (sources, file) => [["--check", sources], ["-l", sources], [file]],
    configure(edits, choose, _, file) {
      const [name, text] = choose([
        [
          join(dirname(file), ".prettierrc"),
          `{ "printWidth": ${choose([60, 140])}, "semi": ${choose([true, false])} }`,
        ],
        [join(dirname(file), "prettier.config.mjs"), `export default { tabWidth: ${choose([2, 4])} };`],
        [".editorconfig", `[*]\nindent_style = ${choose(["tab", "space"])}\n`],
        [".prettierignore", file],
      ]);
      edits.make(name, () => text);
    },
  },
  tsc: {
    corner: "src/internal/scheduler",
    commands: () => [["--noEmit"], ["--noEmit"], ["--noEmit", "--pretty"]],
    configure(edits, choose) {
      const option = choose(["noUnusedLocals", "noUncheckedIndexedAccess", "noImplicitOverride", "noImplicitReturns"]);
      edits.make("tsconfig.json", (text) => text.replace(/"compilerOptions":\s*\{/, `$& "${option}": true,`));
    },
  },
};

function layOut(corner) {
  const dir = scratch();
  layOutRxjs(dir);
  const compilerOptions = { ...TSCONFIG.compilerOptions, lib: ["es2022"], skipLibCheck: true };
  new Edits(dir).make("tsconfig.json", () => JSON.stringify({ compilerOptions, include: [corner] }));
  return dir;
}

for (const [handler, { corner, commands, configure }] of Object.entries(TOOLS)) {
  toolTest(`warm ${handler} answers as a fresh one through random edits`, async () => {
    const [cwd, sources] = WARM_PROJECT ? [WARM_PROJECT, WARM_SOURCES] : [layOut(corner), corner];
    const files = readdirSync(join(cwd, sources), { recursive: true })
      .filter((name) => /\.[cm]?[jt]sx?$/.test(name))
      .map((name) => join(sources, name))
      .sort();
    const choose = chooser(Number(WARM_SEED));
    const edits = new Edits(cwd);
    onTestFinished(() => edits.undo());
    const session = open({ handler, workers: 4 });
    const [answers, workers] = [new Set(), new Set()];

    for (let step = 0; step < Number(WARM_STEPS); step++) {
      const file = choose(files);
      let edit = choose(["source", "source", "source", "source", "configuration", "none"]);
      if (edit === "source") edit = editSource(edits, files, choose);
      if (edit === "configuration") configure(edits, choose, cwd, file);
      const command = { cwd, args: choose(commands(sources, file)) };
      const [warm, fresh] = await Promise.all([session.run(command), session.runFresh(command)]);
      expect(warm, `step ${step}, ${edit}: ${command.args.join(" ")}`).toEqual(fresh);
      answers.add(JSON.stringify(warm));
      workers.add(session.processId());
    }
    expect(answers.size).toBeGreaterThan(2);
    if (WARM_PROJECT) console.log(`${handler}: ${answers.size} different answers, from ${workers.size} workers`);
    else expect(workers.size).toBeLessThan(Number(WARM_STEPS));
  });
}

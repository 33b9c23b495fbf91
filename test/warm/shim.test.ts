import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readShim } from "../../src/warm/shim.js";
import { world } from "../support/hawser.js";
import { PROGRAMS } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { open, toolTest } from "./support.js";

const shim = (target, nodePath, more = "") => `#!/bin/sh
basedir=$(dirname "$0"); basedir_abs=$basedir
${more}
if [ -z "$NODE_PATH" ]; then
  export NODE_PATH=${nodePath}
else
  export NODE_PATH=${nodePath}:"$NODE_PATH"
fi
if false; then :
else
  exec node  ${target} "$@"
fi
`;

const SPELLINGS = {
  "up to version 10": ['"$basedir/../store/prettier/bin/prettier.cjs"', '"$basedir/../hoisted"'],
  "of version 12": [`"$basedir_abs"/'../store/prettier/bin/prettier.cjs'`, `"$basedir_abs"/'../hoisted'`],
};

function project(script) {
  const place = world({
    "node_modules/.bin/prettier": script,
    "node_modules/store/.keep": "",
    "node_modules/hoisted/style.js": "module.exports = { semi: false }",
    "prettier.config.cjs": 'module.exports = require("style")',
    "a.js": "a( 1 );",
  });
  chmodSync(join(place.dir, "node_modules/.bin/prettier"), 0o755);
  symlinkSync(join(PROGRAMS, "node_modules/prettier"), join(place.dir, "node_modules/store/prettier"));
  return place;
}

for (const [version, words] of Object.entries(SPELLINGS)) {
  toolTest(`a tool behind a shim as pnpm spells it ${version} is served warm, with its NODE_PATH`, async () => {
    const { dir, connect } = project(shim(...words));
    const session = open({ handler: "prettier" });
    const command = { args: ["a.js"], cwd: dir };
    for (const result of await Promise.all([session.run(command), session.runFresh(command)])) {
      expect(result).toEqual({ exitCode: 0, stdout: "a(1)\n", stderr: "" });
    }
    expect(session.processId()).toBeDefined();
    const hawser = await connect({ warm: ["prettier"] });
    await hawser.exec({ command: "node_modules/.bin/prettier a.js" });
    const result = await hawser.exec({ command: "node_modules/.bin/prettier a.js" });
    expect(result).toMatchObject({ output: "a(1)\n", note: "Served by a warm worker." });
  });
}

test.each([
  ["sets another variable", shim('"/a.js"', '"/b"', "export NODE_OPTIONS=--no-warnings")],
  ["gives Node a flag", shim('--preserve-symlinks "/a.js"', '"/b"')],
  ["computes its target", shim('"$HOME/a.js"', '"/b"')],
  ["computes its NODE_PATH", shim('"/a.js"', '"$(pwd)"')],
])("a script that %s is no shim", (_, script) => {
  expect(readShim(join(scratch({ script }), "script"))).toBeUndefined();
});

test("a shim's quoted paths are read as they are, whatever they hold", () => {
  const path = fc.string({ unit: fc.constantFrom(...'a $"`\\é:&@+'), minLength: 1 });
  fc.assert(
    fc.property(path, (name) => {
      const dir = scratch({ script: shim(`"$basedir"/'${name}'`, `'${name}':"$basedir"`) });
      expect(readShim(join(dir, "script"))).toEqual({ target: `${dir}/${name}`, nodePath: `${name}:${dir}` });
    }),
    { seed: 3, numRuns: 50 },
  );
});

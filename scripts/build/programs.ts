// Node's ES module loader alone costs a third of `node -e 0`, and each module adds to that. So each program that a
// caller waits for is one file.
import { chmodSync, copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { bundle } from "../bundle.js";

const BACK_ENDS = ["linux/index.js", "portable/index.js"];

await program("dist/cli/main.js", "dist/cli/hawser.cjs", ["start-keeper.js", "commands/mcp.js"]);
await program("dist/cli/keeper-main.js", "dist/keeper/keeper.cjs", BACK_ENDS);
await program("dist/shim/main.js", "dist/shim/shim.cjs", ["start-keeper.js"]);
await program("dist/holder/main.js", "dist/holder/holder.cjs", ["linux/index.js", "holder.js"]);
await program("dist/direct/direct.js", "dist/direct/direct.cjs", BACK_ENDS);

// Installed, the MCP SDK would take 14 MB, mostly types and source maps. So the server ships only as this bundle.
const server = await bundle("dist/mcp/serve.js", [], { format: "esm", minifyWhitespace: true });
rmSync("dist/mcp", { recursive: true });
mkdirSync("dist/mcp");
writeFileSync("dist/mcp/serve.js", server);

/** Writes the bundle, its bytecode for this version of Node, and the launcher that runs them. */
async function program(entry: string, launcher: string, neededEarly: string[]): Promise<void> {
  const define = { "import.meta.dirname": "__dirname", "import.meta.url": "__filename" };
  // A script that comes from bytecode cannot import, so the launcher does that for it.
  const body = (await bundle(entry, neededEarly, { format: "cjs", define }))
    .replaceAll(/\bimport\(/g, "importModule(")
    .replace('/direct/direct.js")', '/direct/direct.cjs")');
  const source = `(function (require, module, __dirname, __filename, importModule) {\n"use strict";\n${body}})`;
  writeFileSync(`${launcher}.bundle`, source);
  writeFileSync(`${launcher}.${process.version}-${process.arch}`, bytecodeOf(source, `${launcher}.bundle`));
  copyFileSync("scripts/launcher.cjs", launcher);
  chmodSync(launcher, 0o755);
}

function bytecodeOf(source: string, filename: string): Buffer {
  setFlagsFromString("--no-lazy");
  const script = new Script(source, { filename });
  // V8 takes bytecode only under the flags that it is labelled with.
  setFlagsFromString("--lazy");
  return script.createCachedData();
}

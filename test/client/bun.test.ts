import { execFileSync } from "node:child_process";
import { expect } from "vitest";
import { LIBRARY, world } from "../support/hawser.js";
import { findProgram, testWith } from "../support/programs.js";

testWith("bun")("a host on Bun has the same rights as its keeper on Node, and so uses it", () => {
  const { dir, env } = world();
  const script = `const hawser = await (await import(${JSON.stringify(LIBRARY)})).connect();
    console.log(JSON.stringify(await hawser.exec({ command: "sleep 600", background: true })));`;
  const said = execFileSync(findProgram("bun"), ["-e", script], { cwd: dir, env, encoding: "utf8" });
  expect(JSON.parse(said).status).toBe("running");
});

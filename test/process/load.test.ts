import { execFileSync } from "node:child_process";
import { afterEach, expect, test, vi } from "vitest";
import { loadBackend } from "../../src/process/load.js";
import { packageFile } from "../../src/protocol/package.js";
import { findProgram, testWith } from "../support/programs.js";

afterEach(() => vi.unstubAllEnvs());

test("loads the best back end unless one is named", async () => {
  vi.stubEnv("HAWSER_BACKEND", "");
  expect((await loadBackend()).name).toBe(process.platform === "linux" ? "linux" : "portable");
  vi.stubEnv("HAWSER_BACKEND", "portable");
  expect((await loadBackend()).name).toBe("portable");
});

test("refuses an unknown name and gives the right ones", async () => {
  await expect(loadBackend("fast")).rejects.toMatchObject({
    code: "invalid_settings",
    message: 'Unknown back end "fast". Set HAWSER_BACKEND to linux or portable.',
  });
});

testWith("bun")("runs jobs under Bun, on pipes and in a terminal", () => {
  const program = `
    import { loadBackend } from "./dist/process/load.js";
    import { newMark } from "./dist/process/mark.js";
    const backend = await loadBackend("");
    for (const io of [{ kind: "pipes", stdin: "open", streams: "merged" }, { kind: "terminal", cols: 80, rows: 24 }]) {
      let text = "";
      const exit = await new Promise((exit) => {
        const request = { argv: ["sh", "-c", "read n; seq $n"], env: process.env, cwd: "/", io, mark: newMark() };
        backend.launch(request, { output: (chunk) => { text += chunk; }, exit }).write(Buffer.from("100000\\n"));
      });
      console.log(backend.name, exit.code, new Set(text.trim().split(/\\s+/)).size);
    }`;
  const output = execFileSync(findProgram("bun"), ["-e", program], {
    cwd: packageFile("."),
    encoding: "utf8",
    env: { PATH: process.env.PATH },
  });
  expect(output).toBe("portable 0 100000\n".repeat(2));
});

import { readdirSync } from "node:fs";
import { beforeEach, expect, vi } from "vitest";
import { capture, compare } from "../../src/capture/index.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { withOwnStateDir } from "./support.js";

withOwnStateDir();

const test = testWith("bwrap");
let root = "";
beforeEach(() => {
  root = scratch();
});
const sandboxed = (scenario, options) => capture(scenario, { root, sandbox: { name: "workspace" }, ...options });

test("in the sandbox pids become placeholders, and small numbers stay and count", async () => {
  const command = "echo root $$; sh -c 'echo child $$'; echo 2 3 4 404 1024 2027";
  const first = await sandboxed({ command });
  expect(first.transcript).toBe("root <pid>\nchild <pid>\n2 3 4 404 1024 2027\n");
  expect(first.screens.at(-1).lines.slice(0, 2)).toEqual(["root <pid>", "child <pid>"]);
  expect(compare(first, await sandboxed({ command: `(:); ${command}` })).diff).toMatch(/^unchanged/);
  const { firstDivergence } = compare(first, await sandboxed({ command: command.replace("2 3", "2 4") }));
  expect(firstDivergence).toMatchObject({ line: 3, column: 3 });
});

test("the sandbox's own processes are no leftovers, and a leftover's late child has a known pid", async () => {
  const command = "trap '' HUP; (while [ -e /proc/$PPID ]; do :; done; sh -c 'echo $$; exec sleep 20' &) &";
  const { processes, transcript } = await sandboxed({ command });
  expect(processes.filter(({ leftover }) => leftover).map(({ command }) => command)).toEqual(["sleep 20"]);
  expect(transcript).toBe("<pid>\n");
});

test("a sandboxed program gets its signals, variables and streams, and nothing is added or left", async () => {
  const temporary = scratch();
  vi.stubEnv("TMPDIR", temporary);
  const { frames, exit } = await sandboxed({
    command: `trap 'printenv a.b >&2; kill -9 $$' INT; echo up; while :; do sleep .05; done`,
    env: { "a.b": "kept" },
    terminal: false,
    steps: [{ waitFor: "up", signal: "SIGINT" }, { waitFor: "kept" }],
  });
  expect(frames.map(({ stream, data }) => `${stream} ${data}`)).toEqual(["stdout up\n", "stderr kept\n"]);
  expect([exit.code, readdirSync(temporary)]).toEqual([137, []]);
});

test("the policy judges a sandboxed program as it was written", async () => {
  const policy = { security: "allowlist", allow: ["pwd"] };
  expect((await sandboxed({ argv: ["pwd"] }, { policy })).transcript).toBe("<workdir>\n");
  await expect(sandboxed({ argv: ["ls"] }, { policy })).rejects.toMatchObject({ code: "denied" });
});

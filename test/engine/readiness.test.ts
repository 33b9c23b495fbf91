// The same waits, and the same end with the host, for everything that runs on the engine.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { audit } from "../../src/audit/index.js";
import { capture, isCaptureError } from "../../src/capture/index.js";
import { createLink } from "../../src/client/create-link.js";
import { packageFile } from "../../src/protocol/package.js";
import { gone, isAlive, world } from "../support/hawser.js";
import { freePort, listen } from "../support/jobs.js";

function answerOf({ met, note, direct }, expectedDirect) {
  expect(direct).toBe(expectedDirect);
  return { met, why: note };
}

/** Each runs a command until a condition, and says whether it was met. */
const RUNNERS = {
  async "a job"(command, until) {
    return answerOf(await (await world().connect()).exec({ command, ...until }), undefined);
  },
  async "direct mode"(command, until) {
    const { dir, stateDir } = world();
    const link = createLink({ stateDir, root: dir }, "library");
    link.bypassKeeper({ cause: "the test says so", remedy: "" });
    return answerOf(await link.call("exec", { command, ...until }).finally(() => link.close()), true);
  },
  async "a capture"(command, { untilOutput }) {
    const { dir, stateDir } = world();
    const steps = [{ waitFor: untilOutput }, { signal: "SIGKILL", atMs: 0 }];
    return capture({ command, steps, terminal: false, workdir: dir }, { stateDir }).then(
      ({ interactions }) => ({ met: interactions[0].outcome === "done" }),
      (error) => (isCaptureError(error) ? { met: false, why: error.message } : Promise.reject(error)),
    );
  },
  async "an audit step"(command, until) {
    const { dir, stateDir } = world();
    const steps = [{ name: "serve", command, background: true, ...until }];
    const result = await audit({ steps, watch: ["curl"], cwd: dir, stateDir });
    return { met: result.ok, why: result.steps[0].stderr };
  },
};

const serve = (port) => `exec ${process.execPath} -e 'require("net").createServer().listen(${port}, "127.0.0.1")'`;

describe.each(Object.keys(RUNNERS))("%s", (name) => {
  const run = RUNNERS[name];

  test.each([
    ["two lines in two writes", "echo one; sleep .05; echo two", "one\ntwo"],
    ["one line in two writes", "printf rea; sleep .05; echo dy", "^ready$"],
    ["a line that is not finished", "printf 'ready on 80'", "ready on \\d+"],
    ["text with colours in it", "printf 're\\033[1mady\\033[m\\n'", "^ready$"],
    ["a character in two writes", "printf 'pr\\303'; sleep .05; printf '\\252t\\n'", "prêt"],
    ["stderr", "echo ready >&2", "ready"],
    ["text in the middle of a flood", "seq 700000; echo ready; seq 700000", "^ready$"],
  ])("is ready at %s", async (_, command, untilOutput) => {
    expect(await run(`${command}; exec sleep 600`, { untilOutput })).toMatchObject({ met: true });
  });

  test.each([
    ["it fails first", "echo crashed; exit 1"],
    ["it succeeds first", "echo done"],
    ["the text only resembles it", "echo not ready"],
  ])("is not ready if %s", async (_, command) => {
    expect(await run(command, { untilOutput: "^ready$" })).toMatchObject({ met: false });
  });

  test("is ready if the text is the last that it prints", async () => {
    expect(await run("printf ready", { untilOutput: "ready" })).toMatchObject({ met: true });
  });

  // A scenario has no step that waits for a port.
  if (name === "a capture") return;

  test("is ready once its port listens", async () => {
    const port = await freePort();
    expect(await run(serve(port), { untilPort: port })).toMatchObject({ met: true });
  });

  test("is not ready if it ends before its port listens", async () => {
    expect(await run("true", { untilPort: await freePort() })).toMatchObject({ met: false });
  });

  test("is not ready if the port was already taken, and says so", async () => {
    const { port } = await listen();
    expect(await run("exec sleep 600", { untilPort: port })).toEqual({
      met: false,
      why: expect.stringContaining(`Port ${port} was already in use`),
    });
  });
});

const COMMAND = JSON.stringify("trap '' HUP; sleep 600 & echo $$ $! > pids.new; mv pids.new pids; exec sleep 600");
const load = (entry) => `(await import(${JSON.stringify(packageFile(`dist/${entry}/index.js`))}))`;

test.each([
  ["a capture", `${load("capture")}.capture({ command: ${COMMAND} })`],
  ["a capture on pipes", `${load("capture")}.capture({ command: ${COMMAND}, terminal: false })`],
  ["an audit", `${load("audit")}.audit({ steps: [{ name: "main", command: ${COMMAND} }] })`],
])("SIGKILL of the host of %s ends the program and its children", async (_, call) => {
  const { dir, env, host, read } = world();
  // What a killed host cannot remove goes with the test.
  const child = host(`await ${call};`, { env: { ...env, TMPDIR: dir } });
  await expect.poll(() => existsSync(join(dir, "pids"))).toBe(true);
  const pids = read("pids").trim().split(" ").map(Number);
  expect(pids.map(isAlive)).toEqual([true, true]);
  child.kill("SIGKILL");
  await once(child, "exit");
  for (const pid of pids) await gone(pid);
});

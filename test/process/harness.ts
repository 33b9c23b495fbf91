import { EventEmitter, once } from "node:events";
import { describe, expect, onTestFinished } from "vitest";
import { loadBackend } from "../../src/process/load.js";
import { newMark } from "../../src/process/mark.js";
import { PromptProbe } from "../../src/process/prompt.js";
import { shellArgv } from "../../src/process/shell.js";

const onLinux = process.platform === "linux";
export const PIPES = { kind: "pipes", stdin: "null", streams: "merged" };
export const OPEN_STDIN = { ...PIPES, stdin: "open" };
export const TERMINAL = { kind: "terminal", cols: 80, rows: 24 };

const backends = await Promise.all((onLinux ? ["linux", "portable"] : ["portable"]).map((name) => loadBackend(name)));

/** The same tests for each back end that this system has. */
export function describeBackends(body, only?) {
  for (const backend of backends.filter(({ name }) => !only || name === only)) {
    describe(backend.name, () => body((command, options) => start(backend, command, options), backend));
  }
}

/** Launches a script or an argv, and ends whatever is left of it with the test. */
function start(backend, command, { env, ...options } = {}) {
  const chunks = { stdout: [], stderr: [] };
  const text = (stream = "stdout") => Buffer.concat(chunks[stream]).toString();
  const mark = newMark();
  let outputAt = performance.now();
  const events = new EventEmitter();
  const exited = once(events, "exit").then(([exit]) => exit);
  const closed = once(events, "close");
  const child = backend.launch(
    {
      argv: Array.isArray(command) ? command : shellArgv(command),
      env: { PATH: process.env.PATH, TERM: "xterm-256color", ...env },
      cwd: "/",
      io: PIPES,
      mark,
      ...options,
    },
    {
      output(chunk, stream) {
        chunks[stream].push(Buffer.from(chunk));
        outputAt = performance.now();
      },
      exit: (how) => events.emit("exit", { ...how, output: text() }),
      close: () => events.emit("close"),
    },
  );
  onTestFinished(async () => {
    await child.tree.terminate(0);
    child.close();
    await exited;
  });
  const probe = new PromptProbe(child, {
    quietMs: () => performance.now() - outputAt,
    looksLikePrompt: () => /[^\n]$/.test(text()),
  });
  return {
    child,
    mark,
    exited,
    closed,
    text,
    probe,
    printed: (expected) => expect.poll(() => text()).toContain(expected),
    commands: () => child.tree.members().map((member) => member.command),
    type: (keys) => child.write(Buffer.from(keys)),
  };
}

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { programName, summarizeActivity } from "../../src/process/activity.js";
import { listen } from "../support/jobs.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { describeBackends, OPEN_STDIN } from "./harness.js";

const node = (script) => [process.execPath, "-e", script];

/** Looks again until the job has got as far as this. */
function comesTo(backend, { child }, expected) {
  const look = async () => summarizeActivity(await backend.watchActivity(child.tree)(), false)?.text;
  return expect.poll(look).toEqual(expected instanceof RegExp ? expect.stringMatching(expected) : expected);
}

describeBackends((start, backend) => {
  test("names the busiest process, with its CPU and memory", async () => {
    const cwd = scratch({ "spin.js": "for (;;);" });
    const job = start(`sleep 600 & ${process.execPath} spin.js; true`, { cwd });
    await comesTo(backend, job, /^spin\.js is using [1-9]\d*% CPU and \d+ MB$/);
  });

  test.each([
    ["sleep 600; true", "sleeping"],
    ["kill -STOP $$", "stopped"],
    ["sleep 600 | tail -n 5", "sleeping; tail holds the output back until its input ends"],
    ["sleep 600 | grep x", "sleeping; grep holds the output back in its buffer"],
    ["sleep 600 | grep --line-buffered x", "sleeping"],
  ])("%s is %j", (command, text) => comesTo(backend, start(command), text));

  testWith("vim")("says that a full-screen program has no terminal", () =>
    comesTo(backend, start("vim -u NONE -i NONE", { io: OPEN_STDIN }), "vim has no terminal: use pty"),
  );
});

describeBackends((start, backend) => {
  testWith("flock")("names an awaited lock and its holder", async () => {
    const lock = join(scratch(), "lock");
    const holder = start(["flock", lock, "sh", "-c", "echo held; exec sleep 600"]);
    await holder.printed("held");
    const text = `waiting for a lock on ${lock}, held by pid ${holder.child.pid} (flock)`;
    await comesTo(backend, start(["flock", lock, "true"]), text);
  });

  test("names the address that it is connecting to", async () => {
    // A listener that accepts nothing leaves connections beyond its backlog unanswered.
    const server = start(
      node(`const s = net.createServer().listen({ host: "127.0.0.1", port: 0, backlog: 1 }, () => {
      console.log(s.address().port); process.kill(process.pid, "SIGSTOP") })`),
    );
    await server.printed("\n");
    const port = Number.parseInt(server.text().replace(/\x1b\[\d+m/g, ""), 10);
    const client = start(node(`for (let i = 0; i < 8; i++) net.connect(${port}, "127.0.0.1")`));
    await comesTo(backend, client, `connecting to 127.0.0.1:${port}`);
  });

  test("names the peer that does not answer", async () => {
    const { port } = await listen();
    const client = start(node(`net.connect(${port}, "127.0.0.1").resume()`));
    await comesTo(backend, client, `waiting for data from 127.0.0.1:${port}`);
  });

  test("knows a watcher, a server and a named pipe", async () => {
    const cwd = scratch();
    execFileSync("mkfifo", [join(cwd, "pipe")]);
    await comesTo(backend, start(node("fs.watch('.')"), { cwd }), "idle, watching files");
    await comesTo(backend, start(node("net.createServer().listen(0, '127.0.0.1')")), /^idle, listening on port \d+$/);
    await comesTo(backend, start("cat pipe", { cwd }), "waiting for the other end of a named pipe");
  });

  test("counts a loop of short commands as work", async () => {
    const look = backend.watchActivity(start("while :; do /bin/true; done").child.tree);
    await expect.poll(async () => Math.max(...(await look()).map(({ cpuPercent }) => cpuPercent))).toBeGreaterThan(1);
  });
}, "linux");

test.each([
  ["node /p/node_modules/.bin/tsc --noEmit", "tsc"],
  ["python3 -u -m pytest -x", "pytest"],
  ["node -e for(;;);", "node"],
  ["/bin/bash -c make all", "bash"],
  ["/usr/bin/cc1 main.c", "cc1"],
])("%s is called %s", (command, name) => expect(programName(command)).toBe(name));

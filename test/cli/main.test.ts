import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { CLI, connected, gone, world } from "../support/hawser.js";
import { atPrompt, GATE, openGate, start } from "../support/jobs.js";

const json = async (running) => JSON.parse((await running).stdout);

describe("exec", () => {
  test("prints the output alone on stdout", async () => {
    expect(await world().cli(["exec", "--env", "A=b=c", "echo $A; exit 3"])).toEqual({
      code: 3,
      stdout: "b=c\n",
      stderr: "Process exited with code 3.\n",
    });
  });

  test.for([
    [["--timeout-sec", "1", "trap 'exit 0' TERM; sleep 60 & wait"], 124],
    [["kill -9 $$"], 137],
    [["--wait-ms", "0", "sleep 60"], 75],
    [["--pty", "read -p '> '"], 75],
    [["--background", "sleep 60"], 0],
    [["--until-output", "up", "echo up; sleep 60"], 0],
    [["--background", "--until-output", "up", "--wait-ms", "0", "sleep 60"], 75],
    [["--workdir", "absent", "true"], 125],
  ])("%j exits with %i", async ([args, code]) => {
    expect((await world().cli(["exec", ...args])).code).toBe(code);
  });
});

test("mistakes name their cause, as text or as JSON", async () => {
  const { cli } = world();
  expect(await cli(["frobnicate"])).toMatchObject({
    code: 125,
    stderr: 'hawser: Unknown command "frobnicate". See hawser --help.\n',
  });
  expect((await cli(["exec", "--nope", "true"])).stderr).toMatch(/--nope.*\nSee hawser exec --help/s);
  expect((await cli(["exec", "--wait-ms", "soon", "true"])).stderr).toContain('--wait-ms takes a number, not "soon".');
  expect((await cli(["exec", "echo", "hi"])).stderr).toContain("Quote text that has spaces.");
  expect(await json(cli(["poll", "zzz", "--json"]))).toEqual({
    error: { code: "job_not_found", message: expect.stringContaining("No background process zzz") },
  });
});

test("flags after a program's name are the program's, and exec says to quote them", async () => {
  const { cli } = world();
  expect((await cli(["run", "echo", "-h", "--json"])).stdout).toBe("-h --json\n");
  expect((await cli(["exec", "ls", "-l"])).stderr).toContain("put the whole command in quotes");
});

test.for(["exec 'echo x'", "run -- echo x"])("output of %s that cannot be written is a failure", async (line) => {
  const { env } = world();
  // Stdout is open for reading only, which fails a write on every system.
  const { status, stderr } = spawnSync("sh", ["-c", `node ${CLI} ${line} 1<${CLI}`], { env, encoding: "utf8" });
  expect([status, stderr]).toEqual([125, expect.stringContaining("The output could not be written")]);
});

test.each([
  [["logs"], "Did you mean log?"],
  [["--json", "list"], "Flags come after the command."],
  [["exec", "--timeout", "5", "true"], "Did you mean --timeout-sec?"],
  [["exec", "ls", "--all"], "put the whole command in quotes"],
  [["exec", "--wait-ms", "1.5", "true"], "waitMs: expected a whole number"],
])("hawser %j says how to fix the call", async (args, advice) => {
  expect(await world().cli(args)).toMatchObject({ code: 125, stderr: expect.stringContaining(advice) });
});

test("every command has help, and asking for it starts no keeper", async () => {
  const { cli, keeper } = world();
  const overview = (await cli(["--help"])).stdout;
  const names = [
    "run",
    "exec",
    "send-keys",
    "attach",
    "keeper",
    "doctor",
    "mcp",
    "capture",
    "compare",
    "report",
    "warm",
    "audit",
    "bridge",
  ];
  for (const name of names) {
    expect(overview).toContain(name);
    expect(await cli([name, "--help"])).toMatchObject({ code: 0, stdout: expect.stringContaining(`hawser ${name}`) });
  }
  expect(await cli(["help", "exec"])).toEqual(await cli(["exec", "--help"]));
  expect(await keeper()).toBeUndefined();
});

test("a job is driven by a prefix of its id", async () => {
  const { cli } = world();
  const { jobId } = await json(cli(["exec", "--json", "--pty", "while read -p '> ' line; do echo \"<$line>\"; done"]));
  const id = jobId.slice(0, 3);
  expect((await cli(["submit", id, "one two"])).stdout).toBe("one two\n<one two>\n> ");
  expect((await cli(["send-keys", id, "x", "Enter"])).stdout).toContain("<x>");
  expect((await cli(["search", id, "^<"])).stdout).toBe("2: <one two>\n4: <x>\n");
  expect((await cli(["log", id, "--offset", "-2", "--limit", "1"])).stdout).toBe("<x>\n");
  expect((await cli(["resize", id, "20", "10"])).code).toBe(0);
  expect((await cli(["screen", id])).stdout).toBe("> one two\n<one two>\n> x\n<x>\n>\n");
  expect((await cli(["screen", id, "--image"], { encoding: "latin1" })).stdout).toMatch(/^\x89PNG/);
  expect((await cli(["list"])).stdout).toMatch(
    new RegExp(`^JOB +STATE +TIME +COMMAND\n${jobId}  running \\(waiting for input\\)`),
  );
  expect((await cli(["kill", id])).code).toBe(0);
  expect((await cli(["poll", id])).code).toBe(143);
  expect(await json(cli(["show", id, "--json"]))).toMatchObject({
    jobId,
    schemaVersion: 1,
    exitReason: "manual-cancel",
  });
});

test("a person's poll takes nothing from an agent, and --all shows other scopes", async () => {
  const { hawser, cli } = await connected();
  const job = await start(hawser, "echo for both");
  expect((await cli(["poll", job.jobId])).stdout).toBe("for both\n");
  expect((await job.poll()).output).toBe("for both\n");
  expect((await json(cli(["list", "--json", "--scope", "other"]))).jobs).toEqual([]);
  expect((await json(cli(["list", "--json", "--scope", "other", "--all"]))).jobs).toMatchObject([{ scope: "test" }]);
});

test("log follows a job to its end, and has the stored bytes", async () => {
  const { hawser, cli, env, dir } = await connected();
  const job = await start(hawser, `echo early; ${GATE}; printf 'pre\\377\\000\\376post\\n'`, {
    untilOutput: "early\n",
  });
  const follower = spawn(process.execPath, [CLI, "log", "--follow", job.jobId], { env });
  const chunks = [];
  follower.stdout.on("data", (chunk) => chunks.push(chunk));
  await once(follower.stdout, "data");
  openGate(dir);
  await once(follower, "close");
  expect(Buffer.concat(chunks).toString()).toMatch(/^early\npre.*post\n$/);
  expect((await cli(["log", "--raw", job.jobId], { encoding: "latin1" })).stdout).toBe("early\npre\xff\0\xfepost\n");
});

test("events prints what has ended, and follows", async () => {
  const { hawser, cli, env } = await connected();
  const follower = spawn(process.execPath, [CLI, "events", "--follow", "--json"], { env });
  const { jobId } = await start(hawser, "echo why; exit 7");
  const [line] = await once(follower.stdout, "data");
  follower.kill();
  expect(JSON.parse(line)).toMatchObject({ jobId, exitCode: 7 });
  expect((await cli(["events"])).stdout).toContain("Process exited with code 7.\nwhy\n");
  await cli(["ack", jobId]);
  expect(await json(cli(["events", "--json"]))).toEqual({ events: [] });
});

test("doctor runs real jobs, and fails on a wrong settings file", async () => {
  const { cli } = world({ "wrong.json": '{ "maxOutput": 1 }' });
  expect(await cli(["doctor"])).toMatchObject({ code: 0, stdout: expect.stringMatching(/ok +terminals +a job ran/) });
  expect(await cli(["doctor", "--config", "wrong.json"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("wrong.json:1:3: maxOutput: unknown key"),
  });
});

describe("run", () => {
  test("passes stdin, both streams and the exit code, byte for byte", async () => {
    const input = Buffer.from(Array.from({ length: 5_000_000 }, (_, index) => (index * 7) % 256));
    const { code, stdout, stderr } = await world().cli(["run", "--", "sh", "-c", "cat; echo err >&2; exit 5"], {
      input,
      encoding: "buffer",
    });
    expect([code, stdout.equals(input), stderr.toString()]).toEqual([5, true, "err\n"]);
  });

  test("says why a program did not start", async () => {
    expect(await world().cli(["run", "--", "no-such-program"])).toMatchObject({
      code: 127,
      stderr: expect.stringContaining("no-such-program"),
    });
  });

  test("forwards a signal", async () => {
    const { env } = world();
    const wrapper = spawn(
      process.execPath,
      [CLI, "run", "--", "sh", "-c", "trap 'exit 9' TERM; echo up; sleep 60 & wait"],
      { env },
    );
    await once(wrapper.stdout, "data");
    wrapper.kill("SIGTERM");
    expect(await once(wrapper, "exit")).toEqual([9, null]);
  });

  test("takes its job along when it is killed, or when its reader has had enough", async () => {
    const { env } = world();
    for (const end of [(wrapper) => wrapper.kill("SIGKILL"), (wrapper) => wrapper.stdout.destroy()]) {
      const wrapper = spawn(process.execPath, [CLI, "run", "--", "sh", "-c", "exec yes $$"], { env });
      const [chunk] = await once(wrapper.stdout, "data");
      end(wrapper);
      await gone(Number.parseInt(chunk, 10));
    }
  });
});

describe("at a terminal", () => {
  /** The person's terminal is a job too, of another keeper. */
  async function personRuns(place, line, untilOutput) {
    const { hawser } = await connected();
    const command = `before=$(stty -g); node ${CLI} ${line}; echo "exit $?"; [ "$before" = "$(stty -g)" ] && echo restored`;
    const env = { HAWSER_HOME: place.stateDir, HAWSER_SCOPE: "test", FORCE_COLOR: "1" };
    return start(hawser, command, { pty: true, cols: 70, rows: 12, env, untilOutput });
  }
  const outputAtEnd = async (job) => {
    await expect.poll(async () => (await job.record()).status).toBe("completed");
    return (await job.log()).output;
  };

  test("attach redraws the screen, shares the job with the agent, and detaches", async () => {
    const place = await connected();
    const job = await atPrompt(
      place.hawser,
      "echo earlier; while read -p '> ' line; do echo \"<$line> $(stty size)\"; done",
    );
    const person = await personRuns(place, `attach ${job.jobId}`, "earlier");
    expect((await person.submit({ data: "typed", untilOutput: "<typed> 12 70" })).met).toBe(true);
    await job.submit({ data: "agent" });
    expect((await person.poll({ untilOutput: "<agent>" })).met).toBe(true);
    await person.sendKeys({ keys: ["C-]"] });
    expect(await outputAtEnd(person)).toMatch(/Detached.*exit 0\nrestored\n$/s);
    expect((await job.record()).status).toBe("running");
  });

  test.for([
    ["the job's end", (job) => job.kill(), "exit 143"],
    ["the keeper's death", (_, place) => place.killKeeper(), "exit 125"],
  ])("attach restores the terminal after %s", async ([, end, exit]) => {
    const place = await connected();
    const job = await atPrompt(place.hawser, "printf '\\033[?1049hfull screen'; read");
    const person = await personRuns(place, `attach ${job.jobId}`, "Attached");
    await expect.poll(async () => (await person.screen()).screen.alternate).toBe(true);
    await end(job, place);
    expect(await outputAtEnd(person)).toContain(`${exit}\nrestored\n`);
    expect((await person.screen()).screen.alternate).toBe(false);
  });

  test("run gives the program a terminal of the same size", async () => {
    const person = await personRuns(world(), "run -- sh -c 'stty size; read line; echo \"<$line>\"'", "12 70");
    await person.submit({ data: "typed" });
    expect(await outputAtEnd(person)).toMatch(/<typed>\nexit 0\nrestored\n$/);
  });

  test("list is in colour", async () => {
    const place = await connected();
    await place.hawser.exec({ command: "exit 1" });
    const { hawser, cli } = await connected();
    const env = { HAWSER_HOME: place.stateDir, HAWSER_SCOPE: "test", FORCE_COLOR: "1" };
    const { jobId } = await hawser.exec({ argv: ["node", CLI, "list"], pty: true, env });
    expect((await cli(["log", "--raw", jobId])).stdout).toContain("\x1b[31mcompleted (code 1)");
  });
});

test("run leaves the flags after the program's name to the program", async () => {
  const args = ["run", "--timeout-sec", "9", "echo", "a", "--json", "-x", "--", "--offset", "-1"];
  expect(await world().cli(args)).toEqual({ code: 0, stdout: "a --json -x -- --offset -1\n", stderr: "" });
});

test.for([
  ["--raw", "--offset", "2"],
  ["--follow", "--limit", "2"],
])("log names flags that do not go together: %s %s", async (flags) => {
  const { code, stderr } = await world().cli(["log", "any", ...flags]);
  expect(code).toBe(125);
  expect(stderr).toContain(`${flags[0]} takes no ${flags[1]}`);
});

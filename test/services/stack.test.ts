import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { renderResult } from "../../src/index.js";
import { CLI, connected, isAlive, world } from "../support/hawser.js";
import { callerHas, GATE, openGate, start, tuned } from "../support/jobs.js";
import { get, printed, server } from "./support.js";

const stackOf = (services) => ({ "hawser.yaml": JSON.stringify({ services }) });
const states = ({ services }) => Object.fromEntries(services.map(({ name, state }) => [name, state]));

async function withExample() {
  const place = await connected();
  cpSync(join(import.meta.dirname, "../../examples/services"), place.dir, { recursive: true });
  return place;
}

describe("up", () => {
  test("brings up the example, and leaves it alone when it is repeated", async () => {
    const { cli, hawser } = await withExample();
    const { code, stdout } = await cli(["up"]);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^store: ready on port \d+\napi: ready on port \d+\n$/)]);
    const { services } = await hawser.up();
    expect(services).toMatchObject([{ job: { repeated: true } }, { job: { repeated: true } }]);
    expect(await get(services[1].port)).toBe("You are visitor 1.\n");
  });

  test("run by an agent, tells that agent what an edit broke", async () => {
    const { hawser, dir, env } = await withExample();
    callerHas({ HAWSER_HOME: env.HAWSER_HOME, HAWSER_SCOPE: env.HAWSER_SCOPE });
    const agent = { conversationId: "agent" };
    const started = await hawser.exec({ argv: [process.execPath, CLI, "up"] }, agent);
    expect([started.exitCode, started.leftovers]).toEqual([0, undefined]);
    appendFileSync(join(dir, "api.mjs"), "missing();\n");
    expect(renderResult(await hawser.poll({}, agent))).toMatch(/Service api .*ReferenceError: missing is not defined/s);
  });

  test("fails a watcher whose program has crashed, and on the portable back end only once its wait is over", async () => {
    const api = { command: "node --watch api.js", untilPort: 0, waitMs: tuned ? 600_000 : 3000 };
    const { hawser } = await connected({}, { ...stackOf({ api }), "api.js": "missing();" });
    const [{ state, job }] = (await hawser.up()).services;
    expect([state, job.met, /waits for a file to change/.test(job.note)]).toEqual(["failed", false, tuned]);
  });

  test("gives those that need a service its own port, though another opens first", async () => {
    const late = 'setTimeout(() => net.createServer().listen(process.env.PORT, "127.0.0.1"), 300)';
    const db = { command: `: $PORT; ${server(late, "0")}`, untilPort: 0 };
    const api = { command: "echo $DB_PORT", needs: "db", background: false };
    const { hawser } = await connected({}, stackOf({ db, api }));
    const { services } = await hawser.up();
    expect(services[1].job.output).toBe(`${services[0].job.port}\n`);
  });

  test("gives them the port that it has, if it ignores PORT", async () => {
    const db = { command: server("", "0"), untilPort: 0 };
    const { hawser } = await connected({}, stackOf({ db, api: { command: "true", needs: "db" } }));
    const { ok, services } = await hawser.up();
    expect([ok, await get(services[0].port)]).toEqual([true, "ok"]);
  });

  test("starts those that need nothing of each other together", async () => {
    const meeting = (own, other) => ({
      command: `touch ${own}; until [ -e ${other} ]; do sleep 0.01; done; echo ready; sleep 600`,
      untilOutput: "ready",
    });
    const { hawser } = await connected({}, stackOf({ a: meeting("a", "b"), b: meeting("b", "a") }));
    expect((await hawser.up()).ok).toBe(true);
  });

  test("waits for the end of one that is not for the background", async () => {
    const migrate = { command: "sleep 0.5; touch migrated", background: false };
    const { hawser } = await connected(
      {},
      stackOf({ migrate, api: { command: "rm migrated && sleep 600", needs: "migrate" } }),
    );
    expect(states(await hawser.up())).toEqual({ migrate: "ready", api: "ready" });
  });

  test("gives the port that a service really opened", async () => {
    const db = { command: server("", 0), untilPort: 0 };
    const api = { command: 'echo "[$MAIN_DB_PORT]"; sleep 600', needs: ["main-db"], untilOutput: "]" };
    const { hawser } = await connected({}, stackOf({ "main-db": db, api, unasked: "sleep 600" }));
    const { services } = await hawser.up({ names: ["api"] });
    expect(services).toMatchObject([{ name: "main-db" }, { job: { output: `[${services[0].job.ports}]\n` } }]);
  });

  test("names a service that fails, shows its digest, and starts none that need it", async () => {
    const noise = 'for n in $(seq 1500); do echo "replayed segment $n of the log"; done';
    const db = { command: `${noise}; echo "FATAL: bad checksum"; ${noise}; exit 1`, untilPort: 0 };
    const api = { command: "touch started", needs: ["db"] };
    const { cli, hawser } = await connected(
      {},
      stackOf({ db, api, web: { ...api, needs: ["api"] }, docs: "sleep 600" }),
    );
    const { code, stdout } = await cli(["up"]);
    expect(stdout).toMatch(/^db: failed\n.*FATAL: bad checksum.*code 1.*^api: skipped. It needs db.\nweb: skipped/ms);
    expect([code, stdout.length < 5000]).toEqual([1, true]);
    expect((await hawser.list()).jobs.map(({ name }) => name)).toEqual(["docs", "db"]);
  });

  test("reads a Procfile, and sees a command that is mistyped", async () => {
    const { hawser } = await connected({}, { Procfile: `\ufeffweb: ${server()}\r\nworker: no-such-worker\r\n` });
    const result = await hawser.up();
    expect(states(result)).toEqual({ web: "ready", worker: "failed" });
    expect(await hawser.job("web").poll({ untilHttp: "/" })).toMatchObject({ ports: [result.services[0].port] });
  });

  test("passes each command through the policy", async () => {
    const policy = { security: "allowlist", allow: ["sleep"] };
    const { hawser } = await connected({ policy }, stackOf({ a: "sleep 600", b: "cat" }));
    expect((await hawser.up()).services).toMatchObject([
      { state: "ready" },
      { error: expect.stringContaining("Denied") },
    ]);
  });

  test("starts nothing if the file has a mistake", async () => {
    const { cli, hawser } = await connected(
      {},
      { "hawser.yaml": "services:\n  a: sleep 600\n  b: { command: x, needs: b }\n" },
    );
    expect(await cli(["up"])).toMatchObject({ code: 125, stderr: expect.stringMatching(/hawser.yaml:3:.*b → b/) });
    expect((await hawser.list()).jobs).toEqual([]);
  });
});

test("down stops them in reverse order, and nothing else", async () => {
  const service = (name, needs) => ({
    command: `trap 'echo ${name} >> stopped; exit' TERM; echo ready; sleep 600 & wait`,
    untilOutput: "ready",
    needs,
  });
  const stack = stackOf({ web: service("web", ["api"]), db: service("db"), api: service("api", ["db"]) });
  const { cli, hawser, read } = await connected({}, stack);
  const { pid } = await hawser.exec({ name: "other", command: "sleep 600" });
  await cli(["up"]);
  expect(await cli(["down"])).toMatchObject({ code: 0, stdout: "web: stopped\napi: stopped\ndb: stopped\n" });
  expect([read("stopped"), isAlive(pid)]).toEqual(["web\napi\ndb\n", true]);
  expect(await cli(["down", "db"])).toMatchObject({ code: 0, stdout: "db: not running\n" });
});

test("kill --all ends all that runs in the scope, but not the job that it runs in", async () => {
  const { hawser, connect, env } = await connected();
  callerHas({ HAWSER_HOME: env.HAWSER_HOME, HAWSER_SCOPE: env.HAWSER_SCOPE });
  const elsewhere = await (await connect({ scope: "other" })).exec({ name: "web", command: "sleep 600" });
  const web = await hawser.exec({ name: "web", command: "sleep 600" });
  const { leftovers } = await hawser.exec({ command: "sleep 600 &" });
  const killer = await hawser.exec({ command: `${process.execPath} ${CLI} kill --all && echo survived` });
  expect(killer.output).toMatch(/web.*survived\n$/s);
  expect([web.pid, leftovers[0].pid, elsewhere.pid].map(isAlive)).toEqual([false, false, true]);
});

test.each([[["api", "worker"]], [[]]])("log --follow %j merges lines under names, through a restart", async (names) => {
  const { hawser, dir, env, cli } = await connected();
  await hawser.exec({ name: "api", command: "echo run $$; sleep 600", untilOutput: "run" });
  await hawser.exec({ name: "worker", command: `printf 'half '; ${GATE}; echo whole; sleep 600`, untilOutput: "half" });
  const follower = spawn(process.execPath, [CLI, "log", "--follow", ...names], { cwd: dir, env });
  onTestFinished(() => void follower.kill());
  let text = "";
  follower.stdout.on("data", (chunk) => (text += chunk));
  await expect.poll(() => text).toMatch(/^api {4}\| run \d+\n/);
  const { pid } = await hawser.job("api").restart();
  openGate(dir);
  await expect
    .poll(() => text.split("\n"))
    .toEqual(expect.arrayContaining([`api    | run ${pid}`, "worker | half whole"]));
  const exit = once(follower, "exit");
  await cli(["kill", "--all"]);
  expect(await exit).toEqual([0, null]);
});

describe("list", () => {
  test("has running jobs first, with all that it takes to come back to them", async () => {
    const { hawser } = await connected({}, { "apps/web/file": "" });
    await hawser.exec({ command: `sleep 600 & true # ${"long ".repeat(30)}` });
    const { jobId, port } = await hawser.exec({
      name: "web",
      command: server('console.log("one\\ntwo\\nthree\\n")'),
      workdir: "apps/web",
    });
    await start(hawser, "sleep 600");
    await hawser.job("web").poll({ untilPort: 0 }, { observer: true });
    await printed(hawser, "web", "three");
    const [web, last, plain, ended] = renderResult(await hawser.list()).split("\n");
    expect(web).toMatch(
      new RegExp(`^${jobId} web running \\(for \\w+, port ${port}, .*4 unread, in apps/web\\): exec node`),
    );
    expect([last, plain]).toEqual([
      "  three",
      expect.stringMatching(/^\w+ running \(for \w+, stdin writable\): sleep 600$/),
    ]);
    expect(ended).toMatch(/ completed .*long.*…$/);
    await hawser.job("web").poll({ waitMs: 0 });
    expect((await hawser.list()).jobs[0]).toMatchObject({ unreadLines: 0, lastLine: "three" });
  });

  test("keeps a service that crashed among the few ended jobs, however much has run since", async () => {
    const { hawser } = await connected();
    await hawser.exec({ name: "api", command: "exit 1", untilOutput: "never" });
    for (let count = 0; count < 12; count++) await hawser.exec({ command: "true" });
    const { jobs } = await hawser.list();
    expect([jobs.length, jobs[0].name]).toEqual([10, "api"]);
  });

  test("--all marks the jobs whose directory is gone, and says how to end them", async () => {
    const { connect, cli, dir } = world({ "old tree/file": "" });
    const root = join(dir, "old tree");
    const { pid } = await (await connect({ root, scope: root })).exec({ name: "web", command: "sleep 600" });
    rmSync(root, { recursive: true });
    const { stdout, stderr } = await cli(["list", "--all"]);
    expect([stdout, stderr]).toEqual([
      expect.stringContaining("directory gone"),
      expect.stringContaining(`hawser kill --all --scope '${root}'`),
    ]);
    await cli(["kill", "--all", "--scope", root]);
    expect(isAlive(pid)).toBe(false);
  });
});

import { execFileSync } from "node:child_process";
import { appendFileSync, chmodSync, cpSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect } from "vitest";
import { renderResult } from "../../src/index.js";
import { isAlive, world } from "../support/hawser.js";
import { PROGRAMS, testWith } from "../support/programs.js";
import { get } from "./support.js";

const AS_USER = process.getuid() === 0 ? "setpriv --reuid=nobody --regid=nogroup --clear-groups" : "";

testWith(
  "git",
  "initdb",
  "postgres",
  "psql",
  "redis-server",
  "redis-cli",
  "vite",
)("PostgreSQL, Redis, an API under node --watch and vite run in two git worktrees at once", async () => {
  const { dir, env, cli, connect } = world();
  const [main, feature] = [join(dir, "main"), join(dir, "feature")];
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.test", ...args], { cwd: main });
  cpSync(join(import.meta.dirname, "shop"), main, { recursive: true });
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "shop"],
    ["worktree", "add", "-q", feature],
  ])
    git(...args);
  for (const open of [dir, join(main, ".data"), join(feature, ".data")]) {
    mkdirSync(open, { recursive: true });
    chmodSync(open, 0o777);
  }
  const PATH = [join(PROGRAMS, "node_modules/.bin"), env.PATH].join(delimiter);
  const hawserIn = (cwd, ...args) => cli(args, { cwd, env: { ...env, PATH, AS_USER, HAWSER_SCOPE: "" } });

  const ups = await Promise.all([main, feature].map((tree) => hawserIn(tree, "up", "--json")));
  const [one, two] = ups.map(({ stdout }) => JSON.parse(stdout));
  expect([one.ok, two.ok], ups.map(({ stdout }) => stdout).join("")).toEqual([true, true]);
  const services = [...one.services, ...two.services];
  expect(new Set(services.map(({ port }) => port)).size).toBe(8);

  // Each page reaches its own API, and that its own database and cache.
  const visit = async ({ services }) => JSON.parse(await get(services[3].port, "/api/visit"));
  await visit(one);
  expect(await visit(one)).toEqual({ data: join(main, ".data/db"), visits: 2 });
  expect(await visit(two)).toEqual({ data: join(feature, ".data/db"), visits: 1 });

  const agent = await connect({ root: feature, scope: feature });
  appendFileSync(join(feature, "api.mjs"), "checkout();\n");
  const broken = (await hawserIn(feature, "poll")).stderr;
  expect(broken).toMatch(/Service api .*no longer listens.*ReferenceError: checkout is not defined/s);
  writeFileSync(join(feature, "main.js"), 'import "./cart.js";\n');
  // vite serves what it had until it has seen the change.
  await expect.poll(() => get(two.services[3].port, "/main.js")).toContain("cart.js");
  expect((await hawserIn(feature, "poll")).stderr).toMatch(/Service web .*Failed to resolve import "\.\/cart\.js"/s);
  expect((await hawserIn(main, "list")).stderr).toBe("");

  git("-C", feature, "checkout", "-q", ".");
  expect(await agent.job("api").poll({ untilHttp: "/api/health" })).toMatchObject({ met: true });
  expect(renderResult(await agent.job("cache").restart())).toContain(`listens on port ${two.services[1].port}.`);
  expect((await visit(two)).visits).toBe(1);

  expect((await hawserIn(main, "down")).stdout).toBe("web: stopped\napi: stopped\ncache: stopped\ndb: stopped\n");
  // These two would write there while it is deleted.
  await hawserIn(feature, "down", "web", "db");
  git("worktree", "remove", "--force", feature);
  expect((await hawserIn(main, "list", "--all")).stderr).toContain(`hawser kill --all --scope ${feature}`);
  await hawserIn(main, "kill", "--all", "--scope", feature);
  expect(services.filter(({ job }) => isAlive(job.pid))).toEqual([]);
});

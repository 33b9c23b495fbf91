import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { scratch } from "../support/scratch.js";
import { confined, outside, PATH, sandboxTest, visibleDirectory } from "./workspace-support.js";

/** A registry with one package, which only a caller with the token gets under the name `private`. */
async function registry() {
  const source = scratch({
    "package/package.json": '{"name":"answer","version":"1.0.0"}',
    "package/index.js": "module.exports = 42",
  });
  outside("tar czf answer.tgz package", source);
  const server = createServer(({ url, headers }, response) => {
    if (url === "/private" && headers.authorization !== "Bearer made-up") return response.writeHead(401).end("{}");
    if (url.endsWith(".tgz")) return response.end(readFileSync(join(source, "answer.tgz")));
    const version = { name: url.slice(1), version: "1.0.0", dist: { tarball: `http://${headers.host}/answer.tgz` } };
    response.end(
      JSON.stringify({ name: version.name, "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } }),
    );
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  return `//127.0.0.1:${server.address().port}/`;
}

sandboxTest("a package is installed, tested and committed with no setting but the network", async () => {
  const [home, address] = [visibleDirectory(), await registry()];
  const npmrc = [
    `registry=http:${address}`,
    `${address}:_authToken=made-up`,
    "fetch-retries=0",
    "audit=false",
    "update-notifier=false",
  ];
  writeFileSync(join(home, ".npmrc"), npmrc.join("\n"));
  const dir = scratch({
    ".gitignore": "node_modules",
    "package.json": '{"scripts":{"test":"node --test"}}',
    "answer.test.js": 'require("assert").equal(require("answer"), 42)',
  });
  outside("git init -q", dir);
  const more = { home, stateDir: scratch(), env: { PATH: `${dirname(process.execPath)}:${PATH}` } };
  const run = (command, options) => confined(command, dir, more, options);

  expect((await run("npm install answer")).denial).toContain("`sandbox.network: true`");
  expect(await run("npm install answer", { network: true })).toMatchObject({ status: 0, denial: undefined });
  const offline = "rm -r node_modules && npm ci --offline && npm test && git add -A && git commit -qm first";
  expect(await run(offline)).toMatchObject({ status: 0, denial: undefined });
  expect(outside("git ls-files", dir)).toBe(".gitignore\nanswer.test.js\npackage-lock.json\npackage.json\n");
  expect(readdirSync(home)).toEqual([".npmrc"]);

  expect((await run("npm view private", { network: true })).denial).toContain('`sandbox.readable: ["~/.npmrc"]`');
  expect((await run("npm view private", { network: true, readable: ["~/.npmrc"] })).status).toBe(0);
});

sandboxTest("a cache that is writable, or that the call chose, stays where it is", async () => {
  const home = visibleDirectory({ ".npm/entry": "" });
  const more = { home, explicitEnv: { GOCACHE: "/tmp/mine" } };
  const { stdout } = await confined("echo $npm_config_cache,$GOCACHE,$PIP_CACHE_DIR", scratch(), more, {
    writable: ["~/.npm"],
  });
  expect(stdout).toBe(",/tmp/mine,/tmp/hawser-cache/pip\n");
});

sandboxTest("a write outside names the directory to allow, even where the command exits 0", async () => {
  const [dir, home] = [scratch(), visibleDirectory({ "my tools/old": "" })];
  const command = 'touch ~/"my tools/new"; true';
  const { denial } = await confined(command, dir, { home });
  expect(denial).toBe(
    'The sandbox denied writing in ~/my tools, outside the project. The setting `sandbox.writable: ["~/my tools"]` allows it.',
  );
  await confined(command, dir, { home }, { writable: ["~/my tools"] });
  expect(existsSync(join(home, "my tools/new"))).toBe(true);
  expect((await confined("mkdir -p ~/.tool/cache", dir, { home })).denial).toContain(
    '["~/.tool"]` allows it, once that exists.',
  );
});

sandboxTest("a file that is missed in /tmp is explained", async () => {
  const dir = scratch();
  await confined("echo a > /tmp/left-for-later", dir);
  expect((await confined("cat /tmp/left-for-later", dir)).denial).toContain(
    "each command has an empty /tmp of its own",
  );
});

sandboxTest("an ordinary failure is not blamed on the sandbox", async () => {
  const command = "cat absent.txt ~/absent ~/.ssh/absent /etc/absent; no-such-program; touch x; ./x";
  expect(await confined(command, scratch(), { home: visibleDirectory({ ".ssh/id": "" }) })).toMatchObject({
    status: 126,
    denial: undefined,
  });
});

sandboxTest("a denial whose path is unclear still names the setting, and no wrong path", async () => {
  const dir = scratch({ ".claude/settings.json": "{}", ".mcp.json": "{}" });
  for (const command of ["cd .claude; echo x > hook", "sed -i s/a/b/ .mcp.json"]) {
    expect((await confined(command, dir)).denial).toMatch(/agents' settings .* `sandbox.writable` allows a path/);
  }
});

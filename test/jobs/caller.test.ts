import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { said } from "../keeper/support.js";
import { CLI, world } from "../support/hawser.js";

test("each call has its caller's directory and variables of that moment, also after an aborted one", async () => {
  const place = world();
  mkdirSync(join(place.dir, "sub"));
  const host = place.host(`
    const hawser = await connect();
    await hawser.exec({ command: "true" });
    process.chdir("sub");
    process.env.SHADE = "teal";
    hawser.exec({ command: "true" }, { signal: AbortSignal.abort() }).catch(() => {});
    const answer = hawser.exec({ command: "echo $SHADE; pwd" });
    process.env.SHADE = "later";
    console.log(JSON.stringify((await answer).output));`);
  expect(await said(host)).toBe(`teal\n${place.dir}/sub\n`);
});

test("concurrent calls each have their own umask, and a repeated key its own directory", async () => {
  const place = world();
  mkdirSync(join(place.dir, "sub"));
  const host = place.host(`
    const hawser = await connect();
    const masks = Array.from({ length: 20 }, (_, mask) => (process.umask(mask), hawser.exec({ command: "umask" })));
    const keyed = [1, 2].map(() => hawser.exec({ command: "pwd", key: "k" }));
    process.chdir("sub");
    const other = hawser.exec({ command: "pwd" });
    console.log(JSON.stringify((await Promise.all([...masks, ...keyed, other])).map(({ output }) => output.trim())));`);
  const masks = Array.from({ length: 20 }, (_, mask) => mask.toString(8).padStart(4, "0"));
  expect(await said(host)).toEqual([...masks, place.dir, place.dir, `${place.dir}/sub`]);
});

test("the keeper is no descendant of the host that started it", async () => {
  const place = world();
  const host = place.host("await connect(); console.log(1); process.stdin.resume();");
  await said(host);
  const parentOf = (pid) => Number(execFileSync("ps", ["-o", "ppid=", "-p", pid], { encoding: "utf8" }));
  const { pid } = await place.keeper();
  const ancestors = (of) => (of > 1 ? [of, ...ancestors(parentOf(of))] : []);
  expect(ancestors(pid)).not.toContain(host.pid);
});

test("exec forwards its stdin, bytes and all, only when it is told to", async () => {
  const place = world();
  const sh = (script) => execFileSync("sh", ["-c", script, process.execPath, CLI], { cwd: place.dir, env: place.env });
  sh(`printf 'a\\377\\000b' | "$0" "$1" exec --stdin - 'cat > out' 2>&1`);
  expect(readFileSync(join(place.dir, "out"))).toEqual(Buffer.from("a\xff\0b", "latin1"));

  const left = String(sh(`echo data | { "$0" "$1" exec true 2>&1; cat; }`));
  expect(left).toMatch(/Use --stdin - to forward it\..*\ndata\n$/);
  expect((await place.cli(["exec", "true"], { input: "data" })).stderr).toContain("--stdin -");
  expect((await place.cli(["exec", "true"])).stderr).not.toContain("--stdin");
});

import { execFile } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { guardLaunch } from "../../src/guard/guard.js";
import { scratch } from "../support/scratch.js";
import { launchOf } from "./support.js";
import { confined, PATH, sandbox, sandboxTest, visibleDirectory } from "./workspace-support.js";

/** Starts a server, and gives a function that says whether a sandboxed client reaches it. */
async function serve(...address) {
  const server = createServer((socket) => socket.end()).listen(...address);
  onTestFinished(() => server.close());
  await once(server, "listening");
  const { port } = server.address();
  const client = `net.connect(${JSON.stringify(port ? { port, host: "127.0.0.1" } : address[0])}).on("connect", () => console.log("reached")).on("error", () => {})`;
  return async (dir, more, options) => {
    const launch = launchOf(undefined, dir, { argv: [process.execPath, "-e", client], env: { PATH }, ...more });
    const { argv, env, cwd } = await guardLaunch(launch, {
      sandbox: options && { ...sandbox, ...options },
      approved: new Set(),
    });
    return (await promisify(execFile)(argv[0], argv.slice(1), { env, cwd })).stdout === "reached\n";
  };
}

sandboxTest("a command writes in the project and nowhere else", async () => {
  const [dir, outside] = [scratch(), visibleDirectory()];
  symlinkSync(outside, join(dir, "link"));
  const { stderr } = await confined(`echo a > inside; touch ${outside}/direct link/linked; exit 3`, dir);
  expect(readFileSync(join(dir, "inside"), "utf8")).toBe("a\n");
  expect(stderr.match(/cannot touch/g)).toHaveLength(2);
  expect(readdirSync(outside)).toEqual([]);
});

sandboxTest("it has no capabilities, and its exit code is its own", async () => {
  expect(await confined("grep CapEff /proc/self/status; exit 3", scratch())).toMatchObject({
    stdout: "CapEff:\t0000000000000000\n",
    status: 3,
  });
});

sandboxTest("its temporary directory is its own", async () => {
  const other = scratch({ "host.txt": "" });
  const { stdout } = await confined(`test -e ${other} || mktemp`, scratch(), { env: { TMPDIR: other } });
  expect(stdout).toMatch(/^\/tmp\/tmp\./);
  expect(existsSync(stdout.trim())).toBe(false);
});

sandboxTest("the host can name more that is writable, but a link in the project opens nothing", async () => {
  const [dir, cache, outside] = [scratch(), visibleDirectory(), visibleDirectory()];
  symlinkSync(outside, join(dir, "build"));
  await confined(`touch ${cache}/a build/b`, dir, {}, { writable: [cache, "build"] });
  expect([readdirSync(cache), readdirSync(outside)]).toEqual([["a"], []]);
  await expect(confined("true", dir, {}, { writable: [`${cache}/absent`] })).rejects.toThrow(
    "absent, which does not exist",
  );
});

sandboxTest("there is no network unless the host asks for it", async () => {
  const reaches = await serve(0, "127.0.0.1");
  expect(await reaches(scratch(), {}, {})).toBe(false);
  expect(await reaches(scratch(), {}, { network: true })).toBe(true);
});

sandboxTest("secret-named variables stay outside unless they are passed in `env`", async () => {
  const more = {
    env: { HOST_TOKEN: "fake-host-value", SHADE: "teal" },
    explicitEnv: { GIVEN_TOKEN: "fake-given-value" },
  };
  const { stdout } = await confined("cat /proc/[0-9]*/environ", scratch(), more);
  expect(stdout).toContain("SHADE=teal");
  expect(stdout).toContain("GIVEN_TOKEN=fake-given-value");
  expect(stdout).not.toContain("fake-host-value");
});

sandboxTest("the loader's variables take effect only inside", async () => {
  const outside = visibleDirectory();
  const explicitEnv = { LD_DEBUG: "files", LD_DEBUG_OUTPUT: join(outside, "trace") };
  expect((await confined("echo $LD_DEBUG", scratch(), { explicitEnv })).stdout).toMatch(/^files$/m);
  expect(readdirSync(outside)).toEqual([]);
});

sandboxTest("the state directory and its socket are out of reach, even within the project", async () => {
  const dir = scratch({ "deep/state/config.json": "{}" });
  const stateDir = join(dir, "deep/state");
  const reaches = await serve(join(stateDir, "socket"));
  expect(await reaches(dir, { stateDir })).toBe(true);
  expect(await reaches(dir, { stateDir }, { network: true })).toBe(false);

  const { stdout } = await confined("ls -A deep/state; mv deep aside; echo loose > deep/state/config.json", dir, {
    stateDir,
  });
  expect(stdout).toBe("");
  expect(readFileSync(join(stateDir, "config.json"), "utf8")).toBe("{}");
});

sandboxTest("one named file of the state directory can stay writable", async () => {
  const stateDir = scratch({ channel: "", other: "" });
  const reachable = [join(stateDir, "channel")];
  const { stdout } = await confined(`echo a > ${stateDir}/channel; ls ${stateDir}`, scratch(), { stateDir, reachable });
  expect([stdout, readFileSync(reachable[0], "utf8")]).toEqual(["channel\n", "a\n"]);
});

test("where bubblewrap is missing or cannot start, the command is refused", async () => {
  const dir = scratch();
  const broken = scratch({ bwrap: "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n" });
  chmodSync(join(broken, "bwrap"), 0o755);
  for (const [path, cause] of [
    [scratch(), "Install bubblewrap"],
    [`${broken}:${PATH}`, "No permissions to create new namespace"],
  ]) {
    await expect(confined(": > mark", dir, { env: { PATH: path } })).rejects.toMatchObject({
      code: "sandbox_unavailable",
      message: expect.stringContaining(cause),
    });
  }
  expect(readdirSync(dir)).toEqual([]);
});

sandboxTest("a bwrap that lies in the project is not used", async () => {
  const dir = scratch({ "bin/bwrap": "#!/bin/sh\necho impostor\n" });
  chmodSync(join(dir, "bin/bwrap"), 0o755);
  expect((await confined("echo real", dir, { env: { PATH: `${dir}/bin:${PATH}` } })).stdout).toBe("real\n");
});

sandboxTest("a project or a directory that cannot be confined is refused", async () => {
  await expect(confined("true", "/")).rejects.toThrow("the whole file system would be writable");
  const dir = scratch();
  mkdirSync(join(dir, "project"));
  await expect(confined("true", join(dir, "project"), { cwd: dir })).rejects.toThrow("is outside the project");
});

sandboxTest("a socket outside the project takes no connection, unless `readable` names it", async () => {
  for (const socket of [join(visibleDirectory(), "agent.sock"), join(scratch(), "agent.sock")]) {
    const reaches = await serve(socket);
    expect(await reaches(scratch(), {}, { network: true })).toBe(false);
    expect(await reaches(scratch(), {}, { readable: [socket] })).toBe(true);
  }
});

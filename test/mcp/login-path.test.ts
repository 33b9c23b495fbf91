import { expect, test } from "vitest";
import { gone, world } from "../support/hawser.js";
import { testWith } from "../support/programs.js";
import { mcpClient } from "./support.js";

const PROFILE = "echo Welcome; export PATH=$HOME/tools:$PATH SHADE=teal; echo read >> ~/reads";

/** Starts the server as a graphical launcher does. */
async function launched(profile, PATH = "/usr/bin:/bin") {
  const place = world({ ".bash_profile": profile });
  const env = {
    HAWSER_HOME: place.stateDir,
    HOME: place.dir,
    SHELL: "/bin/bash",
    PATH: PATH.replaceAll("~", place.dir),
  };
  // The 2026 client starts a second server, to learn its version.
  const { call } = await mcpClient(place, { protocol: "2025-06-18", cwd: "/", env, args: ["--root", place.dir] });
  return { ...place, run: async (command) => (await call("exec", { command })).details.output };
}

testWith("bash")(
  "--root sets the directory and the scope, and a bare PATH is extended once, with nothing else",
  async () => {
    const { dir, run, read, connect } = await launched(PROFILE);
    expect(await run('pwd; echo "${PATH%%:*} [$SHADE]"')).toBe(`${dir}\n${dir}/tools []\n`);
    await run("true");
    expect(read("reads")).toBe("read\n");
    expect((await (await connect({ scope: dir })).list()).jobs).toHaveLength(2);
  },
);

testWith("bash")("a desktop session's PATH is extended too", async () => {
  const { dir, run } = await launched(PROFILE, "~/.local/bin:~/bin:/opt/homebrew/bin:/usr/bin:/bin:/snap/bin");
  expect((await run("echo $PATH")).split(":")).toEqual(expect.arrayContaining([`${dir}/tools`, `${dir}/.local/bin`]));
});

test("a PATH that someone has set is left alone", async () => {
  const { run } = await launched(PROFILE, "/opt/mine:/usr/bin:/bin");
  expect(await run("echo $PATH")).toBe("/opt/mine:/usr/bin:/bin\n");
});

testWith("bash")("a profile that hangs is ended, and the server goes on", async () => {
  const { run, read } = await launched("echo $$ > ~/pid; exec sleep 600");
  expect(await run("echo $PATH")).toBe("/usr/bin:/bin\n");
  await gone(Number(read("pid")));
});

import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { scratch } from "../support/scratch.js";
import { confined, sandboxTest, visibleDirectory } from "./workspace-support.js";

sandboxTest("the home directory is refused as a project, and as writable", async () => {
  const above = visibleDirectory({ "me/.bashrc": "" });
  const home = join(above, "me");
  for (const project of [home, above]) {
    await expect(confined("true", project, { home })).rejects.toMatchObject({
      code: "sandbox_unavailable",
      message: expect.stringMatching(/the whole home directory .* would be writable.*git init/),
    });
  }
  await expect(confined("true", scratch(), { home }, { writable: ["~"] })).rejects.toThrow("In sandbox.writable");
});

sandboxTest("credentials are hidden, unless `readable` names them", async () => {
  const home = visibleDirectory({
    ".ssh/id_ed25519": "key\n",
    ".ssh/known_hosts": "hosts\n",
    ".netrc": "login\n",
    ".config/gh/hosts.yml": "gh\n",
    notes: "notes\n",
  });
  const run = (options) =>
    confined(
      "cd ~; cat ~/.ssh/id_ed25519 ~/.ssh/known_hosts ~/.netrc ~/.config/gh/hosts.yml notes",
      scratch(),
      { home },
      options,
    );
  const { stdout, denial } = await run({});
  expect(stdout).toBe("notes\n");
  expect(denial).toContain('The sandbox hides ~/.ssh. The setting `sandbox.readable: ["~/.ssh"]` allows reading it.');
  expect(denial).toContain("hides ~/.netrc.");
  expect((await run({ readable: ["~/.ssh", "~/.netrc"] })).stdout).toBe("key\nhosts\nlogin\nnotes\n");
  expect((await run({ readable: ["~/.ssh/known_hosts"] })).stdout).toBe("hosts\nnotes\n");
  expect((await run({ readable: ["~"], writable: ["~/.config"] })).stdout).toBe("notes\n");
});

sandboxTest("they stay hidden behind a link, where a variable moves them, and under another HOME", async () => {
  const home = visibleDirectory({ "dotfiles/ssh/id": "key\n", "cluster.yml": "cluster\n" });
  symlinkSync("dotfiles/ssh", join(home, ".ssh"));
  const more = { home, env: { KUBECONFIG: join(home, "cluster.yml") }, explicitEnv: { HOME: "/tmp" } };
  expect((await confined(`cat ${home}/.ssh/id ${home}/dotfiles/ssh/id $KUBECONFIG`, scratch(), more)).stdout).toBe("");
});

sandboxTest("a link that a command makes in the project reveals nothing", async () => {
  const [dir, home] = [scratch(), visibleDirectory({ ".ssh/id": "key\n" })];
  await confined("ln -s ~/.ssh .claude; ln -s ~/.ssh data", dir, { home });
  const { stdout } = await confined(
    "cat .claude/id data/id; touch data/new",
    dir,
    { home },
    { readable: ["data"], writable: ["data"] },
  );
  expect([stdout, readdirSync(join(home, ".ssh"))]).toEqual(["", ["id"]]);
});

sandboxTest("a package manager's settings keep their registry and lose their credentials", async () => {
  const home = visibleDirectory({
    ".npmrc": "registry=https://npm.example.com/\r\n//npm.example.com/:_authToken=made-up\r\n_auth = made-up\r\n",
    ".config/pip/pip.conf": "index-url = https://me:made-up@pypi.example.com/\n",
  });
  const { stdout } = await confined("cat ~/.npmrc ~/.config/pip/pip.conf", scratch(), { home });
  expect(stdout.split(/[\r\n]+/)).toEqual([
    "registry=https://npm.example.com/",
    "index-url = https://pypi.example.com/",
    "",
  ]);
});

sandboxTest("the settings can hide and protect more, in the project too", async () => {
  const dir = scratch({ ".env": "secret", "ci/deploy.sh": "safe" });
  const options = { hidden: [".env"], readOnly: ["ci/deploy.sh"] };
  const { stdout, denial } = await confined("cat .env; echo x > ci/deploy.sh; mv ci aside", dir, {}, options);
  expect([stdout, readFileSync(join(dir, "ci/deploy.sh"), "utf8")]).toEqual(["", "safe"]);
  expect(denial).toMatch(/hides \.env\..*keeps ci\/deploy\.sh read-only/);
  expect((await confined("cat .env", dir, {}, { ...options, readable: [".env"] })).stdout).toBe("secret");
});

sandboxTest("a withheld variable is named, and `passEnv` lets it in", async () => {
  const run = (options) =>
    confined("set -u; echo $DEPLOY_TOKEN", scratch(), { env: { DEPLOY_TOKEN: "made-up" } }, options);
  expect((await run({})).denial).toContain('`sandbox.passEnv: ["DEPLOY_TOKEN"]`');
  expect((await run({ passEnv: ["DEPLOY_TOKEN"] })).stdout).toBe("made-up\n");
});

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { hosts } from "../../src/setup/hosts/index.js";
import { CLI } from "./hawser.js";
import { scratch } from "./scratch.js";

/** A user with a home directory of this test's own, these files in it, and next to nothing in the environment. */
export function user(files = {}, variables = {}) {
  const home = scratch({ "project/.keep": "", ...files });
  const dir = join(home, "project");
  const { HAWSER_BACKEND } = process.env;
  const env = { HOME: home, PATH: "/usr/bin:/bin", SHELL: "/bin/bash", SHLVL: "1", HAWSER_BACKEND, ...variables };
  const stateDir = join(home, ".hawser");
  onTestFinished(() => stopKeeper(stateDir, true));

  /** Starts a command as a host does, through the route that was set up for it. */
  const start = (host, command, options = {}) => {
    const { changes } = JSON.parse(readFileSync(join(hostNamed(host).directory(home, env), "hawser/receipt.json")));
    const probe = hostNamed(host).shell.probe(changes.find((change) => change.executable).file, command);
    return launch(probe.argv, { cwd: dir, ...options, env: { ...env, ...probe.env, ...options.env } });
  };

  return {
    home,
    dir,
    env,
    stateDir,
    start,
    shell: (...args) => start(...args).ended,
    hawser: (args, more = {}, cli = CLI) =>
      new Promise((resolve) =>
        execFile(process.execPath, [cli, ...args], { cwd: dir, env: { ...env, ...more } }, (error, stdout, stderr) =>
          resolve({ code: error?.code ?? 0, stdout, stderr }),
        ),
      ),
    read: (name) => readFileSync(join(home, name), "utf8"),
    /** Every file and directory in the home, with each file's text. */
    tree: () =>
      Object.fromEntries(
        readdirSync(home, { recursive: true }).map((name) => {
          const path = join(home, name);
          return [name, lstatSync(path).isFile() ? readFileSync(path, "latin1") : null];
        }),
      ),
  };
}

/** A user who has run `hawser setup` for these hosts. */
export async function setUp(names, files, variables) {
  const who = user(files, variables);
  const { code, stderr } = await who.hawser(["setup", ...names.split(" ")]);
  if (code !== 0) throw new Error(stderr);
  return who;
}

/** A program in a session of its own, whose output so far can be looked at. */
export function launch([program, ...args], { input, encoding = "utf8", ...options }) {
  const stdio = [input === undefined ? "ignore" : "pipe", "pipe", "pipe"];
  const child = spawn(program, args, { detached: true, stdio, ...options });
  onTestFinished(() => void child.kill("SIGKILL"));
  if (input !== undefined) child.stdin.on("error", () => {}).end(input);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name]?.setEncoding(encoding).on("data", (text) => (output[name] += text));
  }
  const ended = once(child, "close").then(([code, signal]) => ({ code, signal, ...output }));
  return { child, output, ended };
}

function hostNamed(name) {
  return hosts.find((host) => host.name === name);
}

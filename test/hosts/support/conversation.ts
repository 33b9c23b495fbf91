import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { hosts, PORT } from "./hosts.js";
import { ScriptedModel } from "./model.js";

/** Where `.ci/run` installs the hosts. */
export const HOSTS_BIN = join(import.meta.dirname, "../node_modules/.bin");

let conversations = 0;

/**
 * Starts a real host with `env` and nothing else, in a network namespace of its own, and `started` resolves once it waits for the
 * model's first move. It has a pid namespace too, so that all that it started ends with `stop`.
 */
export function converse(name, { dir, env, argv = hosts[name].argv }) {
  const socket = join(env.HOME, `model-${++conversations}.sock`);
  const model = new ScriptedModel(socket);
  const namespaces = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"];
  // A shell is the namespace's first process, because that one has to reap the orphans.
  const init = ["sh", "-c", '"$@"; exit', "init"];
  const loopback = [process.execPath, join(import.meta.dirname, "loopback.mjs"), socket, PORT];
  const child = spawn("unshare", [...namespaces, ...init, ...loopback, ...argv], {
    cwd: dir,
    env: { ...env, ...hosts[name].env, PWD: dir },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let printed = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (printed += chunk));
  const closed = once(child, "close").then(() => model.close(new Error(`${name} exited:\n${printed}`)));

  return {
    model,
    started: model.nextTurn(),
    printed: () => printed,
    call: (tool, input) => model.call(tool, input),
    shell: (command, more) => model.call(...hosts[name].shell(command, more)),
    async stop() {
      child.kill("SIGKILL");
      await closed;
    },
  };
}

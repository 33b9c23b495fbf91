import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { killKeeperAndHolder, world } from "../support/hawser.js";
import { scratch } from "../support/scratch.js";
import { installHawser } from "./install.js";

/** A home directory and a keeper that stand for another computer's. */
export function farSide(files = {}) {
  const home = scratch(files);
  const stateDir = join(home, ".hawser");
  const env = { HOME: home, PATH: `${installHawser(home)}:${dirname(process.execPath)}:/usr/bin:/bin`, FAR: "yes" };
  onTestFinished(() => stopKeeper(stateDir, true));
  return {
    home,
    stateDir,
    env,
    command: ["env", "-i", ...Object.entries(env).map((pair) => pair.join("=")), "hawser", "bridge"],
    read: (name) => (existsSync(join(home, name)) ? readFileSync(join(home, name), "utf8") : undefined),
    killKeeper: () => killKeeperAndHolder(stateDir),
    async wipe() {
      await this.killKeeper();
      rmSync(stateDir, { recursive: true });
    },
  };
}

/** A transport to `far` that the test can cut, freeze, or break at a chosen byte. */
async function cable(far) {
  const path = join(scratch(), "cable");
  const ends = new Set();
  const state = {
    connections: 0,
    refusals: 0,
    down: false,
    frozen: false,
    /** Each sees a chunk before it passes, and returns true to cut the cable in its place. */
    cutOutward: () => false,
    cutInward: () => false,
    cut() {
      for (const end of ends) end();
    },
    unplug() {
      state.down = true;
      state.cut();
    },
    plug: () => Object.assign(state, { down: false, frozen: false }),
    command: [process.execPath, "-e", PLUG, path],
  };
  const server = createServer((socket) => {
    socket.on("error", () => {});
    state.refusals += Number(state.down);
    if (state.down) return socket.destroy();
    state.connections++;
    const bridge = spawn(far.command[0], far.command.slice(1), { stdio: ["pipe", "pipe", "ignore"] });
    const end = () => {
      ends.delete(end);
      for (const stream of [socket, bridge.stdin, bridge.stdout]) stream.destroy();
    };
    const carry = (from, to, cuts) =>
      from.on("close", end).on("data", (chunk) => {
        if (!state.frozen && ends.has(end)) void (state[cuts](chunk) ? end() : to.write(chunk));
      });
    ends.add(end);
    bridge.stdin.on("error", () => {});
    carry(socket, bridge.stdin, "cutOutward");
    carry(bridge.stdout, socket, "cutInward");
  }).listen(path);
  await once(server, "listening");
  onTestFinished(() => {
    state.unplug();
    server.close();
  });
  return state;
}

const PLUG = `const socket = require("net").connect(process.argv[1]);
process.stdin.pipe(socket).on("error", () => {}).on("close", () => process.exit(1)).pipe(process.stdout);`;

/** True for the first chunk that holds `text`, and never again. */
export function firstWith(text, then = () => {}) {
  let seen = false;
  return (chunk) => {
    if (seen || !chunk.includes(text)) return false;
    seen = true;
    then();
    return true;
  };
}

/** A world whose settings file names the computer `far`, and a connection whose `there` runs a job on it. */
export async function linked(definition, options = {}) {
  const place = world();
  mkdirSync(place.stateDir, { recursive: true });
  writeFileSync(join(place.stateDir, "config.json"), JSON.stringify({ computers: { far: definition } }));
  const hawser = await place.connect(options);
  const there = (command, params = {}, context = {}) => hawser.exec({ command, computer: "far", ...params }, context);
  const start = async (command, params) => hawser.job((await there(command, { background: true, ...params })).jobId);
  return { ...place, hawser, there, start };
}

/** Two sides with a cable between them. */
export async function cabled(options = {}) {
  const far = farSide();
  const link = await cable(far);
  return { far, link, ...(await linked({ command: link.command }, options)) };
}

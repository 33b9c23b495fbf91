import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";
import { dial } from "../../src/client/dial.js";
import { confinement } from "../../src/protocol/attributes.js";
import { packageFile, packageVersion } from "../../src/protocol/package.js";
import { Peer } from "../../src/protocol/peer.js";
import { PROTOCOL_VERSION } from "../../src/protocol/session.js";
import { scratch } from "../support/scratch.js";

const KEEPER = packageFile("dist/keeper/keeper.cjs");

/** The first line that a host prints, as JSON. */
export async function said(host) {
  for await (const line of createInterface(host.stdout)) return JSON.parse(line);
  throw new Error("The host ended, and had said nothing.");
}

export function writeSettings({ stateDir }, settings) {
  mkdirSync(stateDir, { recursive: true });
  writeFileSync(join(stateDir, "config.json"), JSON.stringify(settings));
}

/** Starts the keeper by hand: under the `wrapper` command, or with a script run before it. */
export async function startKeeperWith({ stateDir }, { wrapper = [], preload = "" }) {
  const node = [process.execPath, "--import", `data:text/javascript,${encodeURIComponent(preload)}`];
  const [program, ...args] = [...wrapper, ...node, KEEPER, stateDir];
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  expect(await said(child)).toEqual({ started: true });
  return { exited };
}

/** Starts a holder by hand, each of whose keepers runs this script first. They are not bundled, so it can patch them. */
export async function startHeldKeeperWith({ stateDir }, preload) {
  const node = [process.execPath, "--import", `data:text/javascript,${encodeURIComponent(preload)}`];
  const args = [packageFile("dist/holder/holder.cjs"), ...node, packageFile("dist/cli/keeper-main.js"), stateDir];
  const holder = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "ignore"] });
  expect(await said(holder)).toEqual({ started: true });
}

/** A second installation, of this version. */
export function installation(version) {
  const root = scratch();
  const manifest = JSON.parse(readFileSync(packageFile("package.json"), "utf8"));
  writeFileSync(join(root, "package.json"), JSON.stringify({ ...manifest, version }));
  cpSync(packageFile("dist"), join(root, "dist"), { recursive: true });
  symlinkSync(packageFile("node_modules"), join(root, "node_modules"));
  return { root, cli: [process.execPath, join(root, manifest.bin.hawser)] };
}

/** A connection to the running keeper, below the library. */
export async function rawConnection({ stateDir, dir }) {
  const socket = await dial(stateDir);
  const peer = new Peer(socket, () => {});
  onTestFinished(() => void socket.destroy());
  const opening = {
    ...{ protocol: PROTOCOL_VERSION, version: packageVersion(), confinement: confinement() },
    ...{ scope: "test", project: dir, interface: "library", settings: {}, callbacks: {} },
  };
  return { socket, peer, open: (changes) => peer.call("open", { ...opening, ...changes }) };
}

/** The JSON answer of a CLI that is started by this command line. */
export async function callVia({ dir, env }, [program, ...args], call) {
  const running = promisify(execFile)(program, [...args, ...call.toSpliced(1, 0, "--json")], { cwd: dir, env });
  return JSON.parse((await running.catch((error) => error)).stdout);
}

export function execVia(place, cli, command, flags = []) {
  return callVia(place, cli, ["exec", ...flags, command]);
}

export function failure(code, message = "") {
  return { code, message: expect.stringMatching(message) };
}

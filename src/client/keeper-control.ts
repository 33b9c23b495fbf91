import { existsSync, readFileSync } from "node:fs";
import { confinement, ownAttributes } from "../protocol/attributes.js";
import { HawserError, isHawserError } from "../protocol/errors.js";
import { keeperProgram } from "../protocol/package.js";
import { Peer } from "../protocol/peer.js";
import { KEEPER_TITLE } from "../protocol/pid-file.js";
import type { KeeperStatus } from "../protocol/results.js";
import { dial, dialOrStart } from "./dial.js";
import { failWhenSilent } from "./silence.js";

/** A keeper that goes during a question may have a successor, who is asked in its turn. */
const MAX_KEEPERS_ASKED = 4;

/** Nothing, if no keeper runs. It starts none. */
export function keeperStatus(stateDir: string): Promise<KeeperStatus | undefined> {
  return ask(stateDir, (peer) => peer.call("status", {}));
}

/** Resolves once the keeper is gone, with whether there was one. `warn` is told what it could not check. */
export async function stopKeeper(stateDir: string, force: boolean, warn?: (note: string) => void): Promise<boolean> {
  const stop = async (peer: Peer): Promise<boolean> => {
    const answer = await peer.call<{ note?: string } | undefined>("stop", { force, credentials: ownCredentials() });
    if (answer?.note) warn?.(answer.note);
    await peer.closed;
    return true;
  };
  const stopped = await ask(stateDir, stop).catch(async (error) => {
    if (!force) throw error;
    await replaceSilent(error, stateDir);
    // The successor may have got the first call, and be gone already.
    await ask(stateDir, stop);
    return true;
  });
  return stopped ?? false;
}

/** Resolves with the keeper that has taken the running one's place, if one was running. */
export async function restartKeeper(stateDir: string): Promise<KeeperStatus | undefined> {
  const restart = async (peer: Peer): Promise<boolean> => {
    const { holderPid } = await peer.call<KeeperStatus>("status", {});
    await peer.call("replace", ownCredentials()).catch((error: HawserError) => {
      // A keeper of version 0.1 knows no such call. It stops if it has no jobs.
      if (error.code === "protocol_error" && holderPid === undefined)
        return peer.call("stop", {}).catch(tooOldToRestart);
      if (!isGone(error)) throw error;
    });
    await peer.closed;
    return true;
  };
  const found = await ask(stateDir, restart).catch((error) => replaceSilent(error, stateDir).then(() => true));
  return found ? nextKeeper(stateDir) : undefined;
}

function tooOldToRestart(error: HawserError): never {
  if (error.code !== "keeper_busy") throw error;
  const why = "This keeper is too old to hand over its jobs. It retires by itself once these have ended:";
  throw new HawserError("keeper_busy", error.message.replace(/^.*/, why));
}

function ownCredentials(): object {
  return { confinement: confinement(), attributes: ownAttributes(), keeperProgram: keeperProgram() };
}

/** Kills a keeper that does not answer. The next one, from its holder or from here, takes over what it left. */
async function replaceSilent(error: unknown, stateDir: string): Promise<void> {
  const { pid } = (isHawserError(error) && (error.details as { pid?: number })) || {};
  if (pid === undefined || !(await isKeeper(pid))) throw error;
  process.kill(pid, "SIGKILL");
  await nextKeeper(stateDir);
}

/** The holder's, or else a new one. */
async function nextKeeper(stateDir: string): Promise<KeeperStatus | undefined> {
  const successor = await keeperStatus(stateDir);
  if (successor) return successor;
  (await dialOrStart(stateDir)).destroy();
  return keeperStatus(stateDir);
}

/** The pid is from a file, and may be another process's by now. */
async function isKeeper(pid: number): Promise<boolean> {
  if (process.platform === "linux")
    return existsSync(`/proc/${pid}`) && readFileSync(`/proc/${pid}/cmdline`, "utf8").startsWith(KEEPER_TITLE);
  const { spawnSync } = await import("node:child_process");
  return (
    spawnSync("/bin/ps", ["-o", "command=", "-p", String(pid)], { encoding: "utf8" }).stdout?.startsWith(
      KEEPER_TITLE,
    ) ?? false
  );
}

async function ask<T>(stateDir: string, question: (peer: Peer) => Promise<T>, asked = 0): Promise<T | undefined> {
  const socket = asked < MAX_KEEPERS_ASKED && existsSync(stateDir) && (await dial(stateDir));
  if (!socket) return undefined;
  const peer = new Peer(socket, () => {});
  const stopWatching = failWhenSilent(socket, peer, stateDir);
  try {
    return await question(peer);
  } catch (error) {
    if (!isGone(error)) throw error;
    return await ask(stateDir, question, asked + 1);
  } finally {
    stopWatching();
    peer.close();
  }
}

function isGone(error: unknown): boolean {
  return error instanceof HawserError && (error.code === "closed" || error.code === "keeper_retired");
}

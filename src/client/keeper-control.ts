import { existsSync } from "node:fs";
import { confinement, ownAttributes } from "../protocol/attributes.js";
import { isHawserError } from "../protocol/errors.js";
import { Peer } from "../protocol/peer.js";
import type { KeeperStatus } from "../protocol/results.js";
import { dial } from "./dial.js";

/** Nothing, if no keeper runs. It starts none. */
export function keeperStatus(stateDir: string): Promise<KeeperStatus | undefined> {
  return ask(stateDir, (peer) => peer.call("status", {}));
}

/** Resolves once the keeper is gone, with whether there was one. `warn` is told what it could not check. */
export async function stopKeeper(stateDir: string, force: boolean, warn?: (note: string) => void): Promise<boolean> {
  const stopped = await ask(stateDir, async (peer) => {
    const rights = { confinement: confinement(), attributes: ownAttributes() };
    const answer = await peer.call<{ note?: string } | undefined>("stop", { force, rights });
    if (answer?.note) warn?.(answer.note);
    await peer.closed;
    return true;
  });
  return stopped ?? false;
}

async function ask<T>(stateDir: string, question: (peer: Peer) => Promise<T>): Promise<T | undefined> {
  const socket = existsSync(stateDir) && (await dial(stateDir));
  if (!socket) return undefined;
  const peer = new Peer(socket, () => {});
  try {
    return await question(peer);
  } catch (error) {
    if (isHawserError(error) && (error.code === "closed" || error.code === "keeper_retired")) return undefined;
    throw error;
  } finally {
    peer.close();
  }
}

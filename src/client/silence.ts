import type { Socket } from "node:net";
import { HawserError } from "../protocol/errors.js";
import type { Peer } from "../protocol/peer.js";
import { readPidFile } from "../protocol/pid-file.js";

/** Silence is counted in ticks, so that a pause of this process is not blamed on the keeper. */
const TICK_MS = 1000;
const TICKS = { ping: 2, giveUp: 8 };

/** Fails a connection's calls if the keeper stops answering, until the returned function is called. */
export function failWhenSilent(socket: Socket, peer: Peer, stateDir: string): () => void {
  let heard = socket.bytesRead;
  let silent = 0;
  const timer = setInterval(() => {
    silent = socket.bytesRead === heard ? silent + 1 : 0;
    heard = socket.bytesRead;
    if (silent === TICKS.ping) peer.call("status", {}).catch(() => {});
    if (silent < TICKS.giveUp) return;
    peer.close(keeperSilent(stateDir));
    socket.destroy();
  }, TICK_MS).unref();
  return () => clearInterval(timer);
}

export function keeperSilent(stateDir: string): HawserError<{ silent: true; pid?: number }> {
  const last = readPidFile(stateDir);
  const pid = last && !last.copied ? last.pid : undefined;
  const message = `The keeper of ${stateDir}${pid ? ` (pid ${pid})` : ""} does not answer. A call may still take effect if it wakes. hawser keeper restart replaces it, and hawser keeper stop --force ends it.`;
  return new HawserError("keeper_unavailable", message, { details: { silent: true, pid } });
}

import { createConnection, type Socket } from "node:net";
import { errnoOf, HawserError, messageOf } from "../protocol/errors.js";
import { prepareStateDir } from "../protocol/state-dir.js";

const START_WITHIN_MS = 30_000;
const RETRY_MS = 10;
/** A keeper that holds the lock and does not listen may be starting or leaving, so another is tried now and then. */
const START_AGAIN_MS = 500;

/** A connection to the state directory's keeper, if one listens. */
export function dial(stateDir: string): Promise<Socket | undefined> {
  return new Promise((resolve, reject) => {
    const socket = createConnection(prepareStateDir(stateDir).socketPath, () => resolve(socket));
    socket.once("error", (cause) => {
      if (["ENOENT", "ECONNREFUSED", "ECONNRESET", "ENOTSOCK", "EAGAIN"].includes(errnoOf(cause) ?? ""))
        resolve(undefined);
      else reject(new HawserError("keeper_unavailable", `Cannot reach the keeper: ${messageOf(cause)}`, { cause }));
    });
  });
}

/** A connection to the state directory's keeper, which is started if there is none. */
export async function dialOrStart(stateDir: string, ephemeral = false): Promise<Socket> {
  const deadline = Date.now() + START_WITHIN_MS;
  let nextStart = 0;
  let lifeline: Socket | undefined;
  do {
    const socket = await dial(stateDir);
    if (socket) return socket.once("close", () => lifeline?.destroy());
    if (Date.now() < nextStart) {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      continue;
    }
    const { startKeeper } = await import("./start-keeper.js");
    ({ lifeline } = await startKeeper(stateDir, ephemeral));
    nextStart = Date.now() + START_AGAIN_MS;
  } while (Date.now() < deadline);
  throw new HawserError(
    "keeper_unavailable",
    `A keeper holds ${stateDir} but does not listen. End that process, or set HAWSER_HOME to another directory.`,
  );
}

import { createConnection, type Socket } from "node:net";
import { errnoOf, HawserError, messageOf } from "../protocol/errors.js";
import type { NoKeeper } from "../protocol/session.js";
import { prepareStateDir, withSocketPath } from "../protocol/state-dir.js";
import { keeperSilent } from "./silence.js";

const START_WITHIN_MS = 9000;
const RETRY_MS = 10;
/** A keeper that holds the lock and does not listen may be starting or leaving, so another is tried now and then. */
const START_AGAIN_MS = 500;
const FORBIDDEN = ["EPERM", "EACCES", "EROFS", "EAFNOSUPPORT"];
const NOBODY_LISTENS = ["ENOENT", "ECONNREFUSED", "ECONNRESET", "ENOTSOCK", "EAGAIN"];

/** A connection to the state directory's keeper, if one listens. */
export async function dial(stateDir: string): Promise<Socket | undefined> {
  prepareStateDir(stateDir);
  try {
    return await withSocketPath(stateDir, connectTo);
  } catch (cause) {
    if (NOBODY_LISTENS.includes(errnoOf(cause) ?? "")) return undefined;
    throw new HawserError("keeper_unavailable", `Cannot reach the keeper: ${messageOf(cause)}`, { cause });
  }
}

function connectTo(path: string): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket = createConnection(path, () => resolve(socket)).once("error", reject);
  });
}

/** A connection to the state directory's keeper, which is started if there is none. */
export function dialOrStart(stateDir: string, ephemeral = false): Promise<Socket> {
  return dialUntilStarted(stateDir, ephemeral).catch((error) => Promise.reject(allowingDirectMode(error)));
}

/** Where the system forbids the socket or the state directory, as a sandbox does, a command can still run. */
function allowingDirectMode(error: HawserError): HawserError {
  if (!FORBIDDEN.includes(errnoOf(error.cause) ?? "")) return error;
  const noKeeper: NoKeeper = {
    cause: `this caller may not reach a keeper (${messageOf(error.cause)})`,
    remedy: "Run it outside the sandbox, or allow Unix sockets and writing to the state directory (HAWSER_HOME).",
  };
  return new HawserError(error.code, error.message, { cause: error.cause, details: { noKeeper } });
}

async function dialUntilStarted(stateDir: string, ephemeral: boolean): Promise<Socket> {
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
  return (await dial(stateDir)) ?? Promise.reject(keeperSilent(stateDir));
}

import { once } from "node:events";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { parseArgs } from "node:util";
import { currentCaller } from "../../client/caller.js";
import { dialOrStart } from "../../client/dial.js";
import { stopKeeper } from "../../client/keeper-control.js";
import { currentDirectory, locate } from "../../client/locate.js";
import { banner, RELAY } from "../../computers/wire.js";
import { confinement } from "../../protocol/attributes.js";
import { encodeFrame } from "../../protocol/frames.js";
import { packageVersion } from "../../protocol/package.js";
import { type Opening, PROTOCOL_VERSION } from "../../protocol/session.js";
import { LOCATION_FLAGS, locationOf } from "../flags.js";
import { printHelp } from "../print.js";

const HELP = `Usage: hawser bridge [--state-dir DIR] [--config FILE] [--hold]

Joins stdin and stdout to this computer's keeper, so that a Hawser elsewhere can run jobs here.
They get this process's environment, and start in its home directory.

  --hold  Join nothing, and keep a keeper running until SIGTERM: the task of a Nomad allocation
`;

/** A near keeper speaks at least every 10 s. A link that died without closing would hold its streamed jobs back. */
const SILENCE_MS = 30_000;

export async function main(args: string[]): Promise<number> {
  const options = { ...LOCATION_FLAGS, hold: { type: "boolean" }, help: { type: "boolean", short: "h" } } as const;
  const { values } = parseArgs({ args, options });
  if (values.help) return printHelp(HELP);
  const { stateDir, settingsFile } = locate(locationOf(values));
  await (values.hold ? hold(stateDir) : bridge(stateDir, settingsFile));
  return 0;
}

async function bridge(stateDir: string, settingsFile: string | undefined): Promise<void> {
  const cwd = existsSync(homedir()) ? homedir() : currentDirectory();
  const caller = currentCaller(cwd);
  const opening: Opening = {
    protocol: PROTOCOL_VERSION,
    version: packageVersion(),
    confinement: confinement(),
    attributes: caller.attributes,
    settingsFile,
    scope: "bridge",
    project: cwd,
    interface: "library",
    settings: {},
    callbacks: {},
  };
  const socket = await dialOrStart(stateDir);
  // Call 0 is the connection itself, so the other side ignores these two answers, and takes an error as fatal.
  socket.write(encodeFrame({ type: "call", id: 0, name: "open", params: opening }));
  socket.write(encodeFrame({ type: "call", id: 0, name: RELAY, context: { caller } }));
  process.stdout.write(banner(opening.protocol, opening.version));
  process.stdin.pipe(socket).pipe(process.stdout);
  const silence = setTimeout(() => socket.destroy(), SILENCE_MS).unref();
  process.stdin.on("data", () => silence.refresh());
  await closed(socket);
}

/** A keeper that dies is replaced, because the next one can tell that its job is lost, and give the log. */
async function hold(stateDir: string): Promise<void> {
  let stopping = false;
  const signalled = Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]).then(() => (stopping = true));
  while (!stopping) await Promise.race([closed((await dialOrStart(stateDir)).resume()), signalled]);
  await stopKeeper(stateDir, true);
}

function closed(socket: NodeJS.EventEmitter): Promise<unknown> {
  return new Promise((resolve) => socket.on("error", () => {}).on("close", resolve));
}

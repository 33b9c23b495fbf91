// The holder is the keeper's parent and a subreaper, and keeps a copy of each descriptor
// that the keeper gives it, without ever reading one. When the keeper dies, its children fall to the holder, which
// notes how they end, starts a new keeper and hands everything back. It stays too simple to crash or to need an upgrade.
import type { Exit } from "../process/backend.js";
import { becomeDaemon } from "../process/daemon.js";
import { type FromHolder, HELD_FLAG, REPLACE_ME, type ToHolder } from "../process/holder-protocol.js";
import { libc } from "../process/linux/libc.js";
import { Mailbox, socketPair } from "../process/linux/mailbox.js";
import { OWN_MARK } from "../process/linux/marks.js";
import { readProc } from "../process/linux/proc.js";
import { becomeSubreaper, reapAny } from "../process/linux/reaper.js";
import { spawn } from "../process/linux/spawn.js";
import { Watch } from "../process/linux/watch.js";

/** The pauses before each new keeper in a run of early deaths. After the last the holder gives up. */
const PAUSES_MS = [0, 0, 0, 50, 100, 200, 400, 800, 1600];
/** A keeper that lived this long ends the run. So does one that was killed from outside after it had served a call. */
const STEADY_MS = 60_000;
const FOR_EVER = -1;

interface Keeper {
  pid: number;
  mailbox: Mailbox<FromHolder, ToHolder>;
  watch: Watch;
  startedAt: number;
  served: boolean;
}

const held = new Map<string, { fd: number; pid?: number; exit?: Exit }>();
let argv: string[];
let keeper: Keeper | undefined;
let earlyDeaths = 0;

export function runHolder(keeperArgv: string[]): void {
  argv = keeperArgv;
  becomeSubreaper();
  becomeDaemon("hawser-holder");
  process.on("SIGCHLD", reap);
  // A signal's listener does not keep Node alive between two keepers.
  setInterval(() => {}, 2 ** 30);
  startKeeper();
}

function startKeeper(): void {
  const [ours, theirs] = socketPair();
  const env = process.env as Record<string, string>;
  const io = { kind: "pipes", stdin: "open", streams: "separate" } as const;
  let pid: number;
  try {
    pid = spawn({ argv: [...argv, HELD_FLAG], env, cwd: "/", io, mark: OWN_MARK }, [theirs, 1, 2]);
  } catch {
    libc.close(ours);
    replaceKeeper();
    return;
  } finally {
    libc.close(theirs);
  }
  const mailbox = new Mailbox<FromHolder, ToHolder>(ours);
  keeper = { pid, mailbox, watch: new Watch(ours, "readable", readMail), startedAt: performance.now(), served: false };
  for (const [name, { fd, exit }] of held) mailbox.send({ type: "held", name, exit }, fd, FOR_EVER);
  mailbox.send({ type: "ready" }, undefined, FOR_EVER);
}

function readMail(): void {
  for (let letter = keeper?.mailbox.receive(0); keeper && letter; letter = keeper.mailbox.receive(0)) {
    if (letter === "closed") return void keeper.watch.setActive(false);
    handleMessage(keeper, letter.message, letter.fd);
  }
}

function handleMessage(sender: Keeper, message: ToHolder, fd: number | undefined): void {
  if (message.type === "served") sender.served = true;
  if (message.type === "successor") argv = message.argv;
  if (message.type === "read") {
    const latin1 = readProc(message.path, message.length, BigInt(message.position), "latin1");
    sender.mailbox.send({ type: "read", latin1 }, undefined, FOR_EVER);
  }
  if (message.type !== "hold" && message.type !== "drop") return;
  const earlier = held.get(message.name);
  if (earlier) libc.close(earlier.fd);
  if (message.type === "hold" && fd !== undefined) held.set(message.name, { fd, pid: message.pid });
  else held.delete(message.name);
}

function reap(): void {
  for (let child = reapAny(); child; child = reapAny()) {
    // The keeper's last messages may name this process.
    readMail();
    if (child.pid === keeper?.pid) keeperEnded(keeper, child.exit);
    for (const [name, entry] of held) {
      if (entry.pid !== child.pid || entry.exit) continue;
      entry.exit = child.exit;
      keeper?.mailbox.send({ type: "exited", name, exit: child.exit }, undefined, FOR_EVER);
    }
  }
}

function keeperEnded({ mailbox, watch, startedAt, served }: Keeper, exit: Exit): void {
  const code = exit.signal === undefined ? exit.code : undefined;
  if (code === 0 || held.size === 0 || argv.length === 0) process.exit();
  watch.close();
  libc.close(mailbox.fd);
  keeper = undefined;
  const blameless = code === REPLACE_ME || (exit.signal === "SIGKILL" && served);
  if (blameless || performance.now() - startedAt > STEADY_MS) earlyDeaths = 0;
  replaceKeeper();
}

function replaceKeeper(): void {
  const pause = PAUSES_MS[earlyDeaths++];
  if (pause === undefined) process.exit(1);
  setTimeout(startKeeper, pause);
}

import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { isatty } from "node:tty";
import { isMainThread } from "node:worker_threads";
import type { Environment, Exit } from "../../process/backend.js";
import { sharesOutput } from "../../process/own-output.js";
import { confinement, ownAttributes } from "../../protocol/attributes.js";
import { encodeFrame, FrameReader } from "../../protocol/frames.js";
import { withSocketPath } from "../../protocol/state-dir.js";
import { type FromTool, type ToolProcess, type ToTool, WORKER_FAILED } from "./messages.js";

/** Has a worker run this process's command. False, or an error, if none has taken it. */
export async function relay(offer: string): Promise<boolean> {
  if (!isMainThread) return false;
  const [ticket = "", ...directory] = offer.split(":");
  const call = describeProcess(ticket);
  const socket = await withSocketPath(directory.join(":"), async (path) => {
    const socket = connect(path);
    await once(socket, "connect");
    return socket;
  });
  const send = (message: FromTool): void => void socket.write(encodeFrame(message));
  send(call);

  const reader = new FrameReader();
  let read: (() => void) | undefined;
  let accepted = false;
  let exit: Exit | undefined;
  socket.on("data", (chunk) => {
    for (const message of reader.push(chunk) as ToTool[]) {
      accepted = true;
      if (message.type === "output") print(socket, process[message.stream], message.data);
      if (message.type === "exit") exit = message.exit;
      if (message.type === "read") {
        read ??= inputReader(send);
        read();
      }
    }
  });
  await new Promise((closed) => socket.on("error", () => {}).on("close", closed));
  if (read) process.stdin.destroy();
  if (accepted) endAs(exit);
  return accepted;
}

function describeProcess(ticket: string): ToolProcess {
  return {
    type: "call",
    ticket,
    argv: process.argv,
    versions: process.versions,
    nodeFlags: process.execArgv,
    cwd: process.cwd(),
    env: { ...process.env } as Environment,
    umask: process.umask(),
    streams: sharesOutput() ? "merged" : "separate",
    attached: [0, 1, 2].some(isatty) || process.send !== undefined,
    rights: { confinement: confinement(), attributes: ownAttributes() },
  };
}

function print(source: Socket, stream: NodeJS.WriteStream, data: Buffer): void {
  // A reader that has left, as `head` does, is no failure of the tool.
  if (stream.listenerCount("error") === 0) stream.on("error", () => {});
  source.pause();
  stream.write(data, () => source.resume());
}

/** The input is left alone until the tool reads it: in `while read f; do eslint $f; done` it is the loop's. */
function inputReader(send: (message: FromTool) => void): () => void {
  const { stdin } = process;
  stdin.on("data", (data: Buffer) => {
    stdin.pause();
    send({ type: "input", data });
  });
  for (const event of ["end", "error"]) stdin.on(event, () => send({ type: "input" }));
  return () => stdin.resume();
}

function endAs(exit: Exit | undefined): void {
  if (!exit) console.error("hawser: The keeper left before its warm worker had answered.");
  process.exitCode = exit && exit.signal === undefined ? exit.code : WORKER_FAILED;
  if (exit?.signal) process.once("exit", () => process.kill(process.pid, exit.signal));
}

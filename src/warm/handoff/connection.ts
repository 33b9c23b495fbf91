import type { Socket } from "node:net";
import type { Exit } from "../../process/backend.js";
import { messageOf } from "../../protocol/errors.js";
import { encodeFrame, FrameReader } from "../../protocol/frames.js";
import type { Invocation } from "../invocation.js";
import type { WorkerCommand } from "../pool/worker-command.js";
import type { WorkerProcess } from "../pool/worker-process.js";
import { type FromTool, type ToolProcess, type ToTool, WORKER_FAILED } from "./messages.js";

/** The keeper's end of the connection from one tool's process. */
export class ToolConnection {
  readonly #socket: Socket;
  #command: WorkerCommand | undefined;

  /** Once `onCall` has settled the connection ends, and a process that was given no worker runs its tool itself. */
  constructor(socket: Socket, onCall: (asking: ToolProcess, connection: ToolConnection) => Promise<void>) {
    this.#socket = socket;
    const reader = new FrameReader();
    const receive = (message: FromTool): void => {
      if (message.type === "input") return void this.#passInput(message.data);
      onCall(message, this).then(
        () => socket.end(),
        () => socket.destroy(),
      );
    };
    socket.on("data", (chunk) => {
      try {
        for (const message of reader.push(chunk)) receive(message as FromTool);
      } catch {
        socket.destroy();
      }
    });
    socket.on("drain", () => this.#command?.resume());
    // The process stands for the command, so whatever ends it ends the worker.
    socket.on("error", () => {}).on("close", () => void this.#command?.stop());
  }

  async serve(worker: WorkerProcess, invocation: Invocation): Promise<void> {
    if (!this.#socket.writable) return;
    const command = worker.run(invocation, (data, stream) => {
      if (!this.#send({ type: "output", stream, data })) this.#command?.pause();
    });
    this.#command = command;
    this.#send({ type: "accepted" });
    command.onReading = () => this.#send({ type: "read" });
    const exit = await command.outcome.catch((error): Exit => {
      this.#send({ type: "output", stream: "stderr", data: Buffer.from(`${messageOf(error)}\n`) });
      return { code: WORKER_FAILED };
    });
    this.#command = undefined;
    this.#send({ type: "exit", exit });
  }

  async #passInput(data: Buffer | undefined): Promise<void> {
    const input = this.#command?.input;
    if (!data) input?.end();
    else if (await input?.write(data)) this.#send({ type: "read" });
  }

  /** False if the process is not keeping up. */
  #send(message: ToTool): boolean {
    return !this.#socket.writable || this.#socket.write(encodeFrame(message));
  }
}

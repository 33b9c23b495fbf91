// The worker process: it loads one handler, and then runs the commands that its owner sends.
import { Socket } from "node:net";
import { encodeFrame, FrameReader } from "../../protocol/frames.js";
import { FRAMES_FD, type Report, type Request } from "../messages.js";
import { takeDependencies, watchModules } from "./dependencies.js";
import { type Handler, loadHandler } from "./handler.js";
import { prepareLifetime, runToEnd } from "./lifetime.js";
import { observeLoad } from "./observer.js";
import { enter, ProcessState } from "./process-state.js";
import { boundAspects, whyRetired } from "./reuse.js";
import { endInput, prepareStdin } from "./stdin.js";
import { attachStdio, prepareStdio } from "./stdio.js";

const frames = new Socket({ fd: FRAMES_FD });
const reader = new FrameReader();
let loaded: { handler: Handler; state: ProcessState } | undefined;

function report(message: Report): void {
  frames.write(encodeFrame(message));
}

async function load({ module, context }: Request & { type: "load" }): Promise<void> {
  enter(context);
  const handler = await observeLoad(() => loadHandler(module));
  if (typeof handler === "string") return report({ type: "unusable", reason: handler });
  loaded = { handler, state: new ProcessState() };
  report({ type: "ready" });
}

async function run({ stdio, context }: Request & { type: "run" }): Promise<void> {
  if (!loaded) throw new Error("A command came before the handler had loaded.");
  attachStdio(stdio);
  enter(context);
  report({ type: "started" });
  // From here on only the command keeps the event loop alive.
  frames.unref();
  const exitCode = await runToEnd(loaded.handler);
  frames.ref();
  loaded.state.restore();
  report({
    type: "answer",
    exitCode,
    residentBytes: process.memoryUsage.rss(),
    retiredBecause: whyRetired(),
    dependencies: takeDependencies(),
    bound: [...boundAspects()],
  });
}

prepareStdio();
prepareStdin(() => report({ type: "reading" }));
prepareLifetime(() => report({ type: "exiting" }));
watchModules();

frames.on("data", (chunk) => {
  for (const request of reader.push(chunk) as Request[]) {
    if (request.type === "input-ended") endInput();
    else void (request.type === "load" ? load(request) : run(request));
  }
});
// The owner is gone.
for (const event of ["end", "error"]) frames.on(event, () => process.kill(process.pid, "SIGKILL"));
